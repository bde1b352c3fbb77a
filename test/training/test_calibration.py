import numpy as np
import pytest
import torch

from ldu_training.calibration import conformal_quantile, fit_logistic, highest_region


def test_the_conformal_rank():
    assert conformal_quantile(range(1, 100), 0.05) == 95
    assert conformal_quantile([3, 1, 2], 0.05) == 3


def test_a_speck_does_not_set_the_threshold():
    scores = np.zeros((100, 200), np.float32)
    scores[:10, :10], scores[50, 50] = 0.6, 1
    assert highest_region(scores) == pytest.approx(0.6, abs=1e-3)


def test_a_known_curve_is_recovered():
    rng = np.random.default_rng(0)
    cues = rng.normal(size=(40_000, 2)).astype(np.float32)
    right = rng.random(len(cues)) < 1 / (1 + np.exp(-(cues @ [1.5, -0.5] + 1)))
    assert fit_logistic([(torch.tensor(cues), right)]) == pytest.approx([1.5, -0.5, 1], abs=0.06)
