"""A teacher's labels and depth for the training frames, wherever the datasets have none."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from ldu_perception.common.arrays import Array, Size
from ldu_perception.common.classes import IGNORED
from ldu_perception.common.sample import Sample
from ldu_perception.offline.datasets.base import Box
from ldu_training.data.boxes import depth_scale, labels_from_boxes
from ldu_training.networks.network import CANONICAL_FOCAL_PX

MIN_DEPTH_CONFIDENCE = 0.6


def model_labels(
    maps: Mapping[str, Array],
    size: Size,
    boxes: Sequence[Box] | None,
    classes: Sequence[str],
    min_confidence: float,
    masks: Mapping[Box, Array] | None = None,
) -> Array:
    """The teacher's class for each pixel of a frame of that size, or IGNORED where it is unsure."""
    predicted = _resized(maps["semantic"], size)
    confident = _resized((maps["confidence"] > min_confidence).view(np.uint8), size).view(bool)
    if boxes is not None:
        return labels_from_boxes(predicted, confident, boxes, classes, masks)
    return np.where(confident, predicted, np.uint8(IGNORED))


def model_depth(
    maps: Mapping[str, Array], sample: Sample, boxes: Sequence[Box] | None
) -> Array | None:
    """The teacher's depth in metres, or 0 where it is unsure.

    For a frame with no focal length, the result is for the canonical one. Such a frame needs boxes
    to set the scale, since the teacher's own scale is only right on the mounts that it knows.
    """
    size = Size.of(sample.rgb)
    depth = _resized(np.nan_to_num(maps["depth"].astype(np.float32)), size)
    scale = depth_scale(depth, boxes or ()) or (1.0 if sample.focal_px else None)
    if scale is None:
        return None
    confident = _resized((maps["depth_confidence"] > MIN_DEPTH_CONFIDENCE).view(np.uint8), size)
    scale *= (sample.focal_px or CANONICAL_FOCAL_PX) / CANONICAL_FOCAL_PX
    return np.asarray(depth * confident * np.float32(scale))


def merged_labels(labels: Array | None, predicted: Array | None, allowed: Array) -> Array:
    """Each pixel's row of `allowed`, or -1.

    A teacher's class narrows a coarse label down, but never contradicts it.
    """
    if labels is None:
        assert predicted is not None
        return np.where(predicted == IGNORED, -1, predicted.astype(np.int16))
    rows = np.where(labels == IGNORED, -1, labels.astype(np.int16) + allowed.shape[1])
    if predicted is None:
        return rows
    both = (rows >= 0) & (predicted != IGNORED)
    return np.where(both & allowed[rows, predicted * both], predicted, rows)


def _resized(values: Array, size: Size) -> Array:
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
