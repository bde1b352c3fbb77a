from dataclasses import replace

import numpy as np
import pytest

from ldu_perception import LduError, Level, Perceiver
from ldu_perception.backends import open_backend
from ldu_perception.common.arrays import Size
from ldu_perception.geometry.lens import Lens
from ldu_perception.io import messages
from ldu_perception.offline.evaluation.metrics import DepthMetrics
from ldu_perception.pipeline.camera_pipeline import Pipeline
from ldu_perception.pipeline.settings import Settings
from ldu_perception.simulation.street import CAMERA, Street


@pytest.fixture
def run(perceiver):
    def run(pictures, info, topic="", step_s=0.1, **settings):
        pipeline, outcomes = Pipeline(Settings(**settings), Perceiver(perceiver.backend)), []
        for index, rgb in enumerate(pictures):
            data = messages.image(messages.header(0, "link"), rgb)
            prepared = pipeline.read(messages.parse(data, messages.IMAGE), info, topic)
            outcomes.append(pipeline.judge(prepared, pipeline.perceive(prepared), index * step_s))
        return outcomes

    return run


def abs_rel(outcome, truth):
    metrics = DepthMetrics()
    metrics.add(outcome.result.resized_to_input().depth, np.where(truth < 40, truth, 0))
    return metrics.errors()["abs_rel"]


def test_metres_are_right_through_a_real_lens(run, distorted, drive):
    (raw, info), truth = distorted, drive[75].depth
    (corrected,), (uncorrected,) = run([raw], info), run([raw], info, rectified=True)
    assert abs_rel(corrected, truth) < min(0.1, abs_rel(uncorrected, truth))
    (named,) = run([raw], info, "/front/image_rect_color")
    np.testing.assert_array_equal(named.result.depth, uncorrected.result.depth)


@pytest.mark.parametrize(("height_m", "most"), [(0.8, 0.8), (1.2, 1), (2.6, 0.7)])
def test_the_cameras_height_corrects_depth(run, info_of, height_m, most):
    errors = []
    for seed in (1, 2, 5):
        sample = Street(seed).view(20, CAMERA, height_m)
        road = np.where(sample.labels == 0, sample.depth, 0)
        (plain,) = run([sample.rgb], info_of())
        (corrected,) = run([sample.rgb], info_of(), camera_height_m=height_m)
        errors.append([abs_rel(plain, road), abs_rel(corrected, road)])
    before, after = np.mean(errors, 0)
    assert after < most * before


def test_with_a_height_depth_waits_for_the_road_and_then_remembers_it(run, info_of, drive):
    wall = np.tile(drive[0].rgb[:90], (4, 1, 1))
    before, _, after = run([wall, drive[0].rgb, wall], info_of(), camera_height_m=1.0)
    assert before.result.depth is None
    assert "no road" in before.no_depth
    assert after.result.depth is not None


def test_a_repeated_picture_is_frozen_until_a_new_one_comes(run, drive):
    pictures = [drive[0].rgb] * 4 + [drive[1].rgb]
    reasons = [outcome.alert.reason for outcome in run(pictures, None, step_s=0.4)]
    assert reasons == ["familiar"] * 3 + ["frozen", "familiar"]
    assert run(pictures[:4], None, step_s=9, detect_frozen=False)[-1].alert.level == Level.OK
    assert run([0 * pictures[0]] * 4, None, step_s=9)[-1].alert.reason == "blinded"


def test_a_model_with_no_threshold_cannot_be_talked_into_ok(fast):
    bundle = replace(fast, calibration=replace(fast.calibration, ood_threshold=None))
    with pytest.raises(LduError, match="ldu calibrate"):
        Pipeline(Settings(ood_threshold=0.5), Perceiver(open_backend("onnxruntime", bundle)))


@pytest.mark.parametrize("source", ["camera_info", "focal_px"])
def test_an_implausible_lens_gives_no_depth_and_no_zone(run, info_of, drive, source):
    wrong = {"info": info_of(Lens.pinhole(CAMERA.size, 4.2))}
    wrong = wrong if source == "camera_info" else {"info": None, "focal_px": 52000}
    *_, outcome = run([drive[75].rgb, drive[76].rgb], **wrong, corridor_m=0.1, range_m=1)
    assert outcome.result.depth is None
    assert outcome.no_depth.startswith(f"{source} is implausible")
    assert outcome.alert.level == Level.WARN


def test_a_picture_and_a_message_take_the_same_path(perceiver, drive):
    pipeline, rgb = Pipeline(Settings(hfov_deg=63), perceiver), drive[75].rgb
    message = messages.parse(messages.image(messages.header(0, ""), rgb), messages.IMAGE)
    plain, sent = pipeline.read_picture(rgb, focal_px=100), pipeline.read(message, None)
    np.testing.assert_equal(pipeline.perceive(plain).maps, pipeline.perceive(sent).maps)
    np.testing.assert_equal(plain.picture(Size(800, 450)), sent.picture(Size(800, 450)))
