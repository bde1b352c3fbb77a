"""Streaming metrics: memory does not grow with the number of frames."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ldu_perception.arrays import Array

MAX_DEPTH_M = 80.0
DELTA = 1.25


class SegmentationMetrics:
    """Intersection over union, pooled over frames."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        # The extra column takes predictions of a class that is none of these.
        self._confusion = np.zeros((len(names), len(names) + 1), np.int64)

    def add(self, predicted: Array, truth: Array) -> None:
        """Both index `names`. Truth past its end is ignored; such a prediction is wrong."""
        rows, columns = self._confusion.shape
        pairs = truth.astype(np.uint16) * columns + np.minimum(predicted, rows)
        counts = np.bincount(pairs.ravel(), minlength=rows * columns)
        self._confusion += counts[: rows * columns].reshape(rows, columns)

    def iou(self) -> dict[str, float]:
        """For each class that is in the truth or the prediction."""
        hits = self._confusion.diagonal()
        unions = self._confusion.sum(1) + self._confusion.sum(0)[:-1] - hits
        return {
            name: float(hit / union)
            for name, hit, union in zip(self._names, hits, unions, strict=True)
            if union
        }


def garg_crop(values: Array) -> Array:
    """The window that KITTI depth is scored in (Garg et al., 2016)."""
    height, width = values.shape
    return values[
        int(0.40810811 * height) : int(0.99189189 * height),
        int(0.03594771 * width) : int(0.96405229 * width),
    ]


class DepthMetrics:
    """The usual errors, averaged over frames, with no median scaling."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()
        self._frames = 0

    def add(self, predicted: Array, truth: Array) -> None:
        """Truth counts from 0 to 80 m. NaN is scored as 80 m, so that abstaining cannot pay."""
        known = (truth > 0) & (truth <= MAX_DEPTH_M)
        if not known.any():
            return
        truth = truth[known].astype(np.float64)
        predicted = np.clip(np.nan_to_num(predicted[known], nan=MAX_DEPTH_M), 1e-3, MAX_DEPTH_M)
        error, log_error = predicted - truth, np.abs(np.log(predicted / truth))
        self._sums.update(
            {
                "abs_rel": np.mean(np.abs(error) / truth),
                "sq_rel": np.mean(error**2 / truth),
                "rmse": np.sqrt(np.mean(error**2)),
                "rmse_log": np.sqrt(np.mean(log_error**2)),
                "log10": np.mean(log_error) / np.log(10),
                **{f"delta{n}": np.mean(log_error < n * np.log(DELTA)) for n in (1, 2, 3)},
            }
        )
        self._frames += 1

    def errors(self) -> dict[str, float]:
        return {name: float(total / self._frames) for name, total in self._sums.items()}
