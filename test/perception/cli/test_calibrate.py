"""`ldu calibrate`, on footage with a harmless oddity in every frame and a hazard in a few."""

import subprocess
import sys
from itertools import islice

import cv2
import numpy as np
import pytest

from ldu_perception import Level, Monitor, Perceiver
from ldu_perception.bundle import Bundle
from ldu_perception.io.footage import open_footage
from ldu_perception.io.images import read_rgb, write_image
from ldu_perception.synthetic.street import Street

HAZARD_S = [10, 11, 100, 101]


def with_mascot(rgb):
    """On the bonnet, so in the same place in every frame."""
    rgb = rgb.copy()
    for radius, colour in ((44, (230, 40, 160)), (28, (250, 230, 60)), (12, (40, 40, 200))):
        cv2.circle(rgb, (110, 310), radius, colour, -1, cv2.LINE_AA)
    return rgb


def ordinary(number):
    return with_mascot(Street(100 + number // 10).view(7.0 * (number % 10)).rgb)


def write_frames(folder, frames):
    folder.mkdir(exist_ok=True)
    for index, rgb in enumerate(frames):
        write_image(folder / f"{index}.jpg", rgb)
    return folder


@pytest.fixture(scope="module")
def hazard(drive):
    return with_mascot(drive[77].rgb)


@pytest.fixture(scope="module")
def footage(drive, tmp_path_factory):
    """130 s at a frame a second. The hazard is in the fit's stretch and in the threshold's."""
    frames = (
        with_mascot(drive[76 + 2 * (second % 2)].rgb) if second in HAZARD_S else ordinary(second)
        for second in range(130)
    )
    return write_frames(tmp_path_factory.mktemp("footage"), frames)


def boxes_on_ball(perceiver, rgb):
    return [region for region in perceiver(rgb).regions if region.box[0] > 200]


def test_the_mascot_becomes_familiar_and_the_hazard_does_not(
    ldu, footage, hazard, perceiver, fast, fast_copy, tmp_path
):
    out = tmp_path / "mine"
    options = ["--fps", 1, "--model", fast_copy, "--false-alarms", 0.05]
    assert "Set the threshold" in ldu("calibrate", footage, "--out", out, *options).stdout
    mine, unseen = Perceiver.load(out), [ordinary(number) for number in range(200, 260)]
    assert np.mean([bool(perceiver(rgb).regions) for rgb in unseen[:10]]) > 0.8
    assert np.mean([bool(mine(rgb).regions) for rgb in unseen]) < 0.2
    assert boxes_on_ball(mine, hazard)
    assert read_rgb(out / "familiar.jpg").shape[0] > 300
    assert Bundle.load(out).model_hash == fast.model_hash  # so its engines serve on
    for path in fast.folder.iterdir():
        assert (fast_copy / path.name).read_bytes() == path.read_bytes()


def test_a_long_wait_beside_the_hazard_does_not_make_it_familiar(ldu, hazard, perceiver, tmp_path):
    frames = [*map(ordinary, range(20)), *[hazard] * 30]
    ldu("calibrate", write_frames(tmp_path / "in", frames), "--out", tmp_path / "out", "--fps", 1)
    (before,) = boxes_on_ball(perceiver, hazard)
    (after,) = boxes_on_ball(Perceiver.load(tmp_path / "out"), hazard)
    assert after.score == pytest.approx(before.score, abs=0.03)


def test_what_is_seen_for_long_is_learned_unless_it_is_excluded(ldu, drive, hazard, tmp_path):
    following = (np.roll(drive[76 + step % 3].rgb, 9 * step - 60, axis=1) for step in range(15))
    source = write_frames(tmp_path / "in", [*map(ordinary, range(20)), *following])
    ldu("calibrate", source, "--out", tmp_path / "all", "--fps", 1)
    ldu("calibrate", source, "--out", tmp_path / "cut", "--fps", 1, "--exclude", "20-35")
    learned, kept = (Perceiver.load(tmp_path / name)(hazard) for name in ("all", "cut"))
    ball = np.s_[:, 100:]
    assert learned.ood_score[ball].max() < kept.ood_score[ball].max() - 0.1
    assert kept.regions


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fps", 1, "--false-alarms", 0.01], "needs 413 s"),
        (["--fps", 1, "--false-alarms", 0.05, "--exclude", "0-1:00"], "this has 70.0 s"),
        (["--fps", 100], "too short"),
        (["--fps", 0], "--fps"),
    ],
)
def test_a_refusal_writes_nothing(ldu, footage, tmp_path, options, cause):
    assert cause in ldu("calibrate", footage, "--out", tmp_path / "o", *options, fails=True).stderr
    assert not (tmp_path / "o").exists()


def test_a_covered_lens_is_not_learned(ldu, tmp_path):
    source = write_frames(tmp_path / "in", (np.full((90, 160, 3), n, np.uint8) for n in range(60)))
    assert "clear, moving" in ldu("calibrate", source, "--out", tmp_path / "o", fails=True).stderr


def test_short_footage_keeps_the_threshold_and_needs_no_torch(footage, fast, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from ldu_perception.cli import main; main()"
    command = [sys.executable, "-c", script, "calibrate", footage, "--out", tmp_path]
    assert "Kept the model's threshold" in subprocess.check_output(command, text=True)
    calibration = Bundle.load(tmp_path).calibration
    assert np.array_equal(calibration.ood_curve, fast.calibration.ood_curve)
    assert len(calibration.prototypes) > len(fast.calibration.prototypes)


def with_cone(rgb):
    rgb = rgb.copy()
    for top, bottom, colour in ((0, 100, (235, 90, 20)), (40, 62, (235, 235, 230))):
        corners = [
            (560 + side * (4 + row // 4), 380 + row)
            for row, side in ((top, -1), (top, 1), (bottom, 1), (bottom, -1))
        ]
        cv2.fillPoly(rgb, [np.array(corners)], colour, cv2.LINE_AA)
    return cv2.rectangle(rgb, (522, 478), (598, 486), (40, 30, 30), -1)


def test_the_highway_with_a_cone_in_it_for_two_seconds(ldu, each_bundle, real_data, tmp_path):
    frames = [frame.read() for frame in open_footage(real_data / "highway/highway.mp4").frames]
    first = (with_cone(rgb) if 30 <= at < 80 else rgb for at, rgb in enumerate(frames[:110]))
    source, out = write_frames(tmp_path / "in", first), tmp_path / "out"
    ldu("calibrate", source, "--out", out, "--fps", 25, "--model", each_bundle.folder)
    perceiver, monitor = Perceiver.load(out), Monitor()
    step = 1 if each_bundle.manifest.name == "fast" else 10
    for rgb in islice(frames, 110, None, step):
        assert monitor.update(perceiver(rgb)).level == Level.OK
    alerts = [monitor.update(perceiver(with_cone(rgb))) for rgb in frames[150:153]]
    assert alerts[-1].level == Level.WARN
