"""Bounding boxes as weak labels: they correct a teacher's classes, and give its depth a scale."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ldu_perception.common.arrays import Array
from ldu_perception.common.classes import IGNORED
from ldu_perception.offline.datasets.base import Box
from ldu_training.networks.network import CANONICAL_FOCAL_PX

# A teacher mostly confuses road users within one of these families.
FAMILIES = (("person", "rider"), ("car", "truck", "bus", "train"), ("motorcycle", "bicycle"))
# A teacher draws these too wide, so they get masks of their own.
SLENDER = (*FAMILIES[0], *FAMILIES[2])
MIN_MASK_HEIGHT = 0.055  # of the frame
MASK_BORDER = 0.02  # of the frame
TYPICAL_HEIGHT_M = {
    "person": 1.7,
    "rider": 1.6,
    "car": 1.6,
    "truck": 2.8,
    "bus": 3.1,
    "train": 3.6,
    "motorcycle": 1.2,
    "bicycle": 1.1,
}
# The classes whose height varies little, with the range of width over height when fully seen.
SCALE_ASPECTS = {"car": (0.9, 3.0), "person": (0.25, 0.6)}
MIN_SCALE_HEIGHT = 0.04  # of the frame
MIN_SCALE_BOXES = 3
# The part of a box that nearly always shows the object: left, top, right and bottom.
MIDDLE = (0.32, 0.25, 0.68, 0.7)


def worth_a_mask(boxes: Sequence[Box], frame_height: int) -> list[Box]:
    """The boxes of people and two-wheelers that are large enough to have an outline."""
    least = MIN_MASK_HEIGHT * frame_height
    return [box for box in boxes if box.name in SLENDER and box.bottom - box.top >= least]


def labels_from_boxes(
    predicted: Array,
    confident: Array,
    boxes: Sequence[Box],
    classes: Sequence[str],
    masks: Mapping[Box, Array] | None = None,
) -> Array:
    """Combines a teacher's outlines with the classes of hand-drawn boxes.

    Args:
        predicted: The teacher's class for each pixel.
        confident: Where the teacher is sure of it.
        boxes: All road users in the frame.
        classes: The names that `predicted` indexes.
        masks: Better outlines for some of the boxes.

    Returns:
        A class for each pixel, or IGNORED. No pixel outside the boxes is a road user. Beside a
        mask, a pixel can also be `len(classes)`, which means any class that is not `SLENDER`.
    """
    masks = {box: mask for box, mask in (masks or {}).items() if box.name in classes}
    family_of = {name: number for number, names in enumerate(FAMILIES, 1) for name in names}
    family = np.array([family_of.get(name, 0) for name in classes], np.uint8)[predicted]
    labels = np.where(confident & (family == 0), predicted, np.uint8(IGNORED))
    known = [box for box in boxes if box.name in classes and box not in masks]
    for box in sorted(known, key=lambda box: (box.left - box.right) * (box.bottom - box.top)):
        window = _window(box)
        labels[window][family[window] > 0] = classes.index(box.name)
    # From far to near, since a nearer object hides a farther one.
    for box in sorted(known, key=lambda box: box.bottom):
        window, middle = _window(box), _window(box, MIDDLE)
        labels[window][family[window] == family_of[box.name]] = classes.index(box.name)
        labels[middle][family[middle] == 0] = classes.index(box.name)
    if masks:
        reach = 2 * round(MASK_BORDER * len(labels)) + 1
        near = cv2.dilate(np.any([*masks.values()], 0).view(np.uint8), np.ones((reach, reach)))
        labels[near.view(bool) & (labels == IGNORED)] = len(classes)
    # The smaller mask wins, since that of a bicycle often includes its rider, or the reverse.
    for box in sorted(masks, key=lambda box: -np.count_nonzero(masks[box])):
        labels[_window(box)][masks[box][_window(box)]] = classes.index(box.name)
    return labels


def depth_scale(canonical_depth: Array, boxes: Sequence[Box]) -> float | None:
    """The factor that makes cars and people their typical height, or None if too few are seen.

    Depth at the canonical focal length follows from an object's height in pixels alone, so this
    needs no calibration.
    """
    height = len(canonical_depth)
    factors = []
    for box in boxes:
        box_height = box.bottom - box.top
        if box_height < MIN_SCALE_HEIGHT * height or box.top < 2 or box.bottom > height - 2:
            continue
        narrowest, widest = SCALE_ASPECTS.get(box.name, (0, 0))
        depths = canonical_depth[_window(box, MIDDLE)]
        if narrowest < (box.right - box.left) / box_height < widest and (depths > 0).any():
            expected = CANONICAL_FOCAL_PX * TYPICAL_HEIGHT_M[box.name] / box_height
            factors.append(expected / np.median(depths[depths > 0]))
    return float(np.median(factors)) if len(factors) >= MIN_SCALE_BOXES else None


def _window(box: Box, part: tuple[float, ...] = (0, 0, 1, 1)) -> tuple[slice, slice]:
    left, right = (max(round(box.left + share * (box.right - box.left)), 0) for share in part[::2])
    top, bottom = (max(round(box.top + share * (box.bottom - box.top)), 0) for share in part[1::2])
    return np.s_[top:bottom, left:right]
