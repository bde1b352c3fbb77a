import numpy as np
import pytest
import torch
from torchmetrics.functional import classification as oracle

from ldu_perception.evaluation.ranking import RankingMetrics, ause_rmse


def test_the_figures_agree_with_torchmetrics():
    rng, metrics = np.random.default_rng(0), RankingMetrics()
    positive = rng.random((4, 5000)) < 0.1
    scores = 1 / (1 + np.exp(-rng.normal(4 * positive - 2, 2.5)))
    for frame in zip(scores, positive, strict=True):
        metrics.add(*frame)
    pair = torch.tensor(scores.ravel()), torch.tensor(positive.ravel()).long()
    expected = {
        "auroc": oracle.binary_auroc(*pair).item(),
        "ap": oracle.binary_average_precision(*pair).item(),
        "fpr95": 1 - oracle.binary_specificity_at_sensitivity(*pair, 0.95)[0].item(),
    }
    assert metrics.figures() == pytest.approx(expected, abs=2e-3)


def test_ause_is_zero_for_the_true_order_and_known_for_none():
    errors = np.random.default_rng(0).uniform(-1, 1, 200_000)
    assert ause_rmse(errors, -abs(errors)) == 0
    # The oracle's curve for even errors falls in a line from 1 to 0, and a blind one stays at 1.
    assert ause_rmse(errors, np.zeros_like(errors)) == pytest.approx(0.5, abs=0.01)
