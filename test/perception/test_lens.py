from types import SimpleNamespace

import numpy as np
import pytest

from ldu_perception import LduError
from ldu_perception.arrays import Size
from ldu_perception.io import messages
from ldu_perception.lens import Lens, StatedLens

SENSOR = Size(1280, 720)


def camera_info(lens):
    data = messages.camera_info(messages.header(0, ""), SENSOR, lens)
    return messages.parse(data, messages.CAMERA_INFO)


def test_a_right_angle_spans_two_focal_lengths():
    assert StatedLens(hfov_deg=90).focal_at(SENSOR) == pytest.approx(640)


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ((700, 90), "not both"),
        ((0, None), "positive"),
        ((None, 1.57), "degrees"),
        ((None, 180), "179"),
    ],
)
def test_a_senseless_lens_is_refused(stated, cause):
    with pytest.raises(LduError, match=cause):
        StatedLens(*stated)


def test_the_axes_scale_separately_and_the_centre_stays_the_centre():
    lens = Lens.pinhole(SENSOR, 1000).resized(Size(320, 144))
    np.testing.assert_allclose(lens.k, [[250, 0, 159.5], [0, 200, 71.5], [0, 0, 1]])
    np.testing.assert_allclose(lens.p[:, :3], lens.k)


def test_binning_and_the_region_of_interest_apply():
    info = camera_info(Lens.pinhole(SENSOR, 1000))
    info.binning_x = info.binning_y = 2
    info.roi = SimpleNamespace(x_offset=240, y_offset=0, width=800, height=400)
    lens = Lens.from_camera_info(info, Size(400, 200))
    np.testing.assert_allclose(lens.k, [[500, 0, 199.5], [0, 500, 179.5], [0, 0, 1]])


def test_a_calibration_of_another_size_gives_no_lens():
    with pytest.raises(LduError, match="for 1280x720 pictures, but they are 640x360"):
        Lens.from_camera_info(camera_info(Lens.pinhole(SENSOR, 1000)), Size(640, 360))


def test_an_all_zero_calibration_gives_no_lens():
    with pytest.raises(LduError, match="not calibrated"):
        Lens.from_camera_info(camera_info(None), SENSOR)
