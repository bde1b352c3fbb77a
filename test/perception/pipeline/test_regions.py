from dataclasses import replace

import numpy as np
import pytest

from ldu_perception.common.arrays import Size
from ldu_perception.offline.calibration.threshold import highest_region
from ldu_perception.pipeline.regions import RegionFinder

CLASSES = ["road", "sidewalk", "building", "sky"]
SIZE = Size(320, 180)


@pytest.fixture
def anywhere(fast):
    """The rule of a bundle from release 0.2.0."""
    return RegionFinder(CLASSES, replace(fast.calibration, min_region=0.002, min_hazard=None))


@pytest.fixture
def hazards(fast):
    return RegionFinder(CLASSES, replace(fast.calibration, min_region=0.002, min_hazard=1e-4))


def street_with(window):
    """Sky, buildings, and below row 90 a road with a pavement on its left."""
    semantic = np.repeat(np.uint8([3, 2, 0, 0]), 45)[:, None].repeat(320, 1)
    semantic[90:, :80] = 1
    semantic[window] = 2
    scores = np.zeros(semantic.shape, np.float32)
    scores[window] = 0.8
    return {"semantic": semantic, "ood_score": scores}


def test_regions_are_boxed_in_input_pixels_and_ranked(anywhere):
    scores = np.zeros((100, 200), np.float32)
    scores[10:20, 30:50] = 0.7
    scores[90:, 190:] = 0.9
    scores[50:52, 50:52] = 1.0
    depth = np.full((100, 200), np.nan, np.float32)
    depth[10:13, 30:50] = 12
    corner, sign = anywhere.find({"ood_score": scores, "depth": depth}, 0.5, Size(800, 300))
    assert (corner.box, corner.distance_m) == ((760, 270, 800, 300), None)
    assert (sign.box, sign.distance_m) == ((120, 30, 200, 60), 12)
    assert (corner.score, sign.score) == pytest.approx((0.9, 0.7))


def test_scattered_specks_are_no_region(anywhere):
    scores = np.zeros((100, 200), np.float32)
    scores[::4, ::4] = 1
    assert anywhere.find({"ood_score": scores}, 0.5, Size(200, 100)) == []


def test_a_box_takes_in_the_whole_object_but_only_a_high_score_makes_one(anywhere):
    scores = np.zeros((100, 200), np.float32)
    scores[10:40, 10:90] = scores[60:90, 10:90] = 0.4
    scores[20:30, 20:30] = 0.8
    scores[20:30, 60:70] = 0.6
    (region,) = anywhere.find({"ood_score": scores}, 0.5, Size(200, 100))
    assert region.box == (10, 10, 90, 40)


@pytest.mark.parametrize(
    ("window", "counts"),
    [
        pytest.param(np.s_[96:99, 160:163], True, id="small on the far road"),
        pytest.param(np.s_[110:114, 76:82], True, id="small at the kerb"),
        pytest.param(np.s_[110:114, 20:24], False, id="small far up the pavement"),
        pytest.param(np.s_[100:102, 160:162], False, id="a speck"),
        pytest.param(np.s_[60:66, 160:166], False, id="a lamp"),
        pytest.param(np.s_[10:50, 100:200], False, id="large in the sky"),
        pytest.param(np.s_[162:, 60:260], False, id="the bonnet"),
        pytest.param(np.s_[80:110, 10:40], True, id="large on the pavement"),
        pytest.param(np.s_[40:, 60:260], True, id="so near that it hides the road under it"),
    ],
)
def test_only_hazards_count(hazards, window, counts):
    maps = street_with(window)
    assert bool(hazards.find(maps, 0.5, SIZE)) == counts
    peak = highest_region(maps["ood_score"], hazards.rules(maps))
    assert peak == pytest.approx(0.8 * counts, abs=0.001)


@pytest.mark.parametrize(("width", "counts"), [(8, True), (30, False)], ids=["a tyre", "a car"])
def test_the_top_of_a_narrow_object_counts_with_road_on_both_sides(hazards, width, counts):
    maps = street_with(np.s_[95:125, 160 - width // 2 : 160 + width // 2])
    maps["ood_score"][:] = 0
    maps["ood_score"][95:101, 158:162] = 0.8
    assert bool(hazards.find(maps, 0.5, SIZE)) == counts


def test_a_model_without_a_road_class_counts_large_objects_anywhere(fast):
    calibration = replace(fast.calibration, min_region=0.002, min_hazard=1e-4)
    finder = RegionFinder(["track", "grass", "tree", "backdrop"], calibration)
    assert finder.find(street_with(np.s_[10:50, 100:200]), 0.5, SIZE)
