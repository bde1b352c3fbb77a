import cv2
import numpy as np
import pytest

from ldu_perception.common.classes import CITYSCAPES_GROUPS
from ldu_perception.offline.datasets import open_dataset
from ldu_perception.offline.datasets.base import Box
from ldu_training.data.box_masks import BoxMasks

SAM = "facebook/sam-vit-base"
PERSON = list(CITYSCAPES_GROUPS).index("person")


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_frame_without_boxes_needs_no_model():
    assert BoxMasks("no/such_model")(np.zeros((36, 64, 3), np.uint8), []).shape == (0, 36, 64)


@pytest.mark.slow
def test_masks_lie_on_their_objects_at_any_size_and_are_kept(monkeypatch):
    outlines = BoxMasks(SAM)
    for scale in (1, 6):
        shapes = np.zeros((2, 120 * scale, 200 * scale), np.uint8)
        boxes = []
        for shape, middle in zip(shapes, [(14, 30), (120, 55)], strict=True):
            cv2.ellipse(
                shape, np.multiply(middle, scale), (9 * scale, 18 * scale), 20, 0, 360, 1, -1
            )
            x, y, width, height = cv2.boundingRect(shape)
            boxes.append(Box("person", x, y, x + width, y + height))
        rgb = np.uint8([[110, 110, 110], [200, 30, 30]])[shapes.max(0)]
        masks = outlines(rgb, boxes)
        assert min(map(overlap, masks, shapes.view(bool))) > 0.88
    monkeypatch.delattr(BoxMasks, "_predict")
    assert np.array_equal(outlines(rgb, boxes), masks)


@pytest.mark.slow
def test_masks_of_real_people_agree_with_the_ground_truth(real_data):
    outlines = BoxMasks(SAM)
    overlaps = []
    for sample in open_dataset(real_data / "bdd100k", "train", layout="bdd100k"):
        _, patches, table, _ = cv2.connectedComponentsWithStats(np.uint8(sample.labels == PERSON))
        for patch, (x, y, width, height, _) in enumerate(table[1:], 1):
            if height > max(0.1 * len(patches), 2 * width):
                (mask,) = outlines(sample.rgb, [Box("person", x, y, x + width, y + height)])
                overlaps.append(overlap(mask, patches == patch))
        if len(overlaps) >= 6:
            break
    assert np.median(overlaps) > 0.7
