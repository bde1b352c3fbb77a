"""How well a score ranks pixels: the unknown before the known, or the wrong before the right."""

import numpy as np

from ldu_perception.arrays import Array

# Even in log odds, since scores crowd towards 0 and 1.
BINS, MAX_LOG_ODDS = 8192, 17.0
SPARSIFICATION_STEPS = 100


class RankingMetrics:
    """AUROC, AP and FPR95, pooled over frames in constant memory."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, BINS), np.int64)

    def add(self, scores: Array, positive: Array) -> None:
        """`scores` are from 0 to 1, and should be high where `positive` is true."""
        scores = scores.astype(np.float64).clip(1e-12, 1 - 1e-12)
        places = 0.5 - np.log(scores / (1 - scores)) / (2 * MAX_LOG_ODDS)
        bins = (places * BINS).astype(np.int64).clip(0, BINS - 1) + BINS * positive
        self._counts += np.bincount(bins.ravel(), minlength=2 * BINS).reshape(2, BINS)

    def figures(self) -> dict[str, float]:
        false, true = self._counts.cumsum(1)
        gains = self._counts[1] / true[-1]
        return {
            "auroc": float(1 - gains @ (false - self._counts[0] / 2) / false[-1]),
            "ap": float(gains @ (true / np.maximum(true + false, 1))),
            "fpr95": float(false[np.searchsorted(true, 0.95 * true[-1])] / false[-1]),
        }


def ause_rmse(errors: Array, confidence: Array) -> float:
    """For one frame: the area between the RMSE curves as the least confident pixels are removed,
    and as the worst are. Both start at 1."""
    squares = errors.astype(np.float64) ** 2
    kept = np.ceil(len(errors) * (1 - np.arange(SPARSIFICATION_STEPS) / SPARSIFICATION_STEPS))
    ours, oracle = (
        np.sqrt(ordered.cumsum()[kept.astype(int) - 1] / kept / squares.mean())
        for ordered in (squares[np.argsort(-confidence, kind="stable")], np.sort(squares))
    )
    return float(np.mean(ours - oracle))
