"""From a replay's events, through marks, to a model."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ldu_perception import Perceiver
from ldu_perception.model.bundle import Bundle
from ldu_perception.offline.calibration.hazards import check_hazards
from ldu_perception.offline.calibration.marks import read_marks
from ldu_perception.offline.calibration.refusal import RefusalError
from ldu_perception.offline.replay.job import Job
from ldu_perception.offline.replay.one_bag import replay
from ldu_perception.pipeline.settings import Settings

FP32 = Settings(backend="onnxruntime")


def with_crate(sample, x):
    """A striped crate on the road, left of the obstacle."""
    rgb = sample.rgb.copy()
    for stripe in range(6):
        colour = (240, 120, 20) if stripe % 2 else (20, 160, 190)
        cv2.rectangle(rgb, (x + 11 * stripe, 240), (x + 11 * stripe + 11, 295), colour, cv2.FILLED)
    return replace(sample, rgb=rgb)


def save(path, verdicts):
    marks = [event.model_dump() | {"verdict": verdict} for event, verdict in verdicts]
    path.write_text(json.dumps({"format_version": 1, "marks": marks}))
    return path


@pytest.fixture(scope="module")
def ball(approach, write_bag, tmp_path_factory):
    """The event of the generated drive's obstacle."""
    folder = tmp_path_factory.mktemp("ball")
    (summary,) = replay(
        write_bag(folder / "bag", approach[6:]), folder / "out", Job.of(FP32, topics=())
    )
    return max(summary.events, key=lambda event: event.score)


@pytest.mark.slow
def test_a_harmless_thing_becomes_familiar_in_unseen_frames_and_a_hazard_stays(
    ldu, approach, write_bag, tmp_path
):
    bag = write_bag(tmp_path / "bag", [with_crate(approach[6 + n], 150 - 6 * n) for n in range(4)])
    events = replay(bag, tmp_path / "out", Job.of(FP32, topics=()))[0].events
    verdicts = [(x, "harmless" if x.sightings[0][3] < 0.4 else "hazard") for x in events]
    assert {verdict for _, verdict in verdicts} == {"harmless", "hazard"}
    options = "--backend", "onnxruntime", "--out", tmp_path / "mine"
    said = ldu("calibrate", bag, "--marks", save(tmp_path / "marks.json", verdicts), *options)
    assert "1 of 1 marked hazards are still tracked" in said.stdout
    with Perceiver.load(tmp_path / "mine", backend="onnxruntime") as mine:
        assert not mine(with_crate(approach[0], 190).rgb).regions
        assert mine(approach[5].rgb).regions


def test_marks_that_contradict_each_other_are_refused_with_pictures(ldu, ball, tmp_path):
    twin = ball.model_copy(update={"sightings": ball.sightings[1:]})
    marks = save(tmp_path / "marks.json", [(ball, "hazard"), (twin, "harmless")])
    command = "calibrate", "--marks", marks, "--backend", "onnxruntime", "--out", tmp_path / "o"
    assert "Nothing can be learned without losing hazards" in ldu(*command, fails=True).stderr
    assert sorted(path.name for path in tmp_path.glob("o*/*")) == ["01.jpg", "02.jpg"]
    save(marks, [(ball, "hazard")])
    assert "nothing to learn" in ldu(*command, fails=True).stderr


def test_a_model_that_loses_a_marked_hazard_is_refused(ball, tmp_path):
    marks = read_marks([save(tmp_path / "marks.json", [(ball, "hazard")])])
    bundle = Bundle.load("fast")
    assert "1 of 1" in check_hazards(FP32, bundle, marks, None)
    curve = bundle.calibration.ood_curve - np.eye(len(bundle.calibration.ood_curve))[-1] * 20
    blind = replace(bundle, calibration=replace(bundle.calibration, ood_curve=curve))
    with pytest.raises(RefusalError, match=r"lose the marked hazard at 0\.\d s of bag") as refusal:
        check_hazards(FP32, blind, marks, None)
    assert len(refusal.value.pictures) == 2
