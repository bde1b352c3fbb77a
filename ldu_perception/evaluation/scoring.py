"""A model's scores on a dataset."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np

from ldu_perception.arrays import Array
from ldu_perception.classes import IGNORED, LabelGroups, membership
from ldu_perception.datasets import Dataset, Sample
from ldu_perception.errors import LduError
from ldu_perception.evaluation.metrics import DepthMetrics, SegmentationMetrics, garg_crop
from ldu_perception.perceiver import Perceiver


@dataclass(frozen=True)
class Scores:
    frames: int
    iou: dict[str, float]
    depth: dict[str, float]

    def headlines(self) -> dict[str, float]:
        return {**({"miou": fmean(self.iou.values())} if self.iou else {}), **self.depth}


def score_dataset(
    perceiver: Perceiver,
    dataset: Dataset,
    *,
    groups: LabelGroups | None = None,
    progress: Callable[[Dataset], Iterable[Sample]] = iter,
) -> Scores:
    """Score at each frame's own size, in the dataset's labels or in coarser `groups`."""
    groups = groups or dataset.groups
    with_labels = bool(dataset.groups and perceiver.classes)
    if with_labels:
        membership(groups, perceiver.classes)
        group_of_class = _group_lookup(groups, [(name,) for name in perceiver.classes])
        group_of_label = _group_lookup(groups, list(dataset.groups.values()))
        if (group_of_label[: len(dataset.groups)] == IGNORED).any():
            raise LduError("The dataset's labels are coarser than the groups to score in.")
    segmentation, depth = SegmentationMetrics(list(groups)), DepthMetrics()
    for sample in progress(dataset):
        result = perceiver(sample.rgb, focal_px=sample.focal_px).resized_to_input()
        if result.semantic is not None and sample.labels is not None:
            predicted = cv2.LUT(result.semantic, group_of_class)
            segmentation.add(predicted, cv2.LUT(sample.labels, group_of_label))
        if result.depth is not None and sample.depth is not None:
            depth.add(garg_crop(result.depth), garg_crop(sample.depth))
    return Scores(len(dataset), segmentation.iou(), depth.errors())


def _group_lookup(groups: LabelGroups, labels: Sequence[tuple[str, ...]]) -> Array:
    """For each label, the group that holds all its classes."""
    table = np.full(256, IGNORED, np.uint8)
    for group, members in enumerate(groups.values()):
        table[[index for index, names in enumerate(labels) if set(names) <= set(members)]] = group
    return table
