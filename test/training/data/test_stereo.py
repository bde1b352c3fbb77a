import numpy as np
import pytest

from ldu_training.data.stereo import KittiStereo, match


def test_a_known_shift_is_found_and_blank_sky_is_not():
    left = np.random.default_rng(0).integers(200, size=(80, 300, 3), dtype=np.uint8)
    left[:30] = 220
    disparity = match(left, np.roll(left, -20, axis=1))
    assert np.median(disparity[40:, 150:]) == 20
    assert not disparity[:25].any()


def test_a_real_road_lies_as_far_below_the_camera_as_it_is_mounted(real_data):
    sample = KittiStereo(real_data / "kitti_stereo", "")[0]
    road = sample.depth[340, 520:700]
    height = np.median(road[road > 0]) * (340 - sample.horizon_row) / sample.focal_px
    assert height == pytest.approx(1.65, rel=0.1)
