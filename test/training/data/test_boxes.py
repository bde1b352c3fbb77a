import numpy as np
import pytest

from ldu_perception.common.classes import IGNORED
from ldu_perception.offline.datasets.base import Box
from ldu_training.data.boxes import depth_scale, labels_from_boxes, worth_a_mask

CLASSES = ["road", "person", "car", "bus"]
ROAD, PERSON, CAR, BUS = range(4)


def test_boxes_rename_add_and_remove_road_users():
    predicted = np.zeros((100, 100), np.uint8)
    predicted[10:50, 10:60] = CAR  # a bus
    predicted[30:50, 20:26] = PERSON  # in front of it
    predicted[90:] = CAR  # the bonnet
    boxes = [Box("bus", 8, 8, 62, 52), Box("person", 19, 29, 27, 54), Box("person", 70, 20, 80, 50)]
    labels = labels_from_boxes(predicted, np.ones((100, 100), bool), boxes, CLASSES)
    assert [labels[15, 15], labels[45, 21], labels[9, 9]] == [BUS, PERSON, ROAD]
    assert [labels[35, 75], labels[95, 50]] == [PERSON, IGNORED]


def test_a_mask_replaces_the_teachers_outline():
    predicted = np.zeros((100, 100), np.uint8)
    predicted[20:60, 36:64] = PERSON  # far too wide
    box = Box("person", 40, 20, 60, 60)
    mask = np.zeros((100, 100), bool)
    mask[20:70, 45:55] = True
    labels = labels_from_boxes(predicted, np.ones((100, 100), bool), [box], CLASSES, {box: mask})
    assert np.array_equal(labels == PERSON, mask & (np.arange(100) < box.bottom)[:, None])
    beside, farther, below = labels[40, 44], labels[40, 41], labels[65, 50]
    assert [beside, farther, below] == [len(CLASSES), IGNORED, ROAD]


def test_only_slender_objects_of_some_size_get_masks():
    near, far = Box("person", 0, 0, 20, 50), Box("person", 0, 0, 4, 10)
    assert worth_a_mask([near, far, Box("car", 0, 0, 90, 50)], 360) == [near]


def test_the_typical_height_of_cars_sets_the_scale():
    """At a focal length of 720 pixels, a car of 1.6 m that is 48 pixels tall is 24 m away."""
    depth = np.full((360, 640), 30, np.float32)
    cars = [Box("car", left, 150, left + 60, 198) for left in (0, 100, 200)]
    cut_off = Box("car", 300, 200, 600, 360)
    assert depth_scale(depth, [*cars, *[cut_off] * 4]) == pytest.approx(24 / 30)
    assert depth_scale(depth, cars[:2]) is None
