import math

import pytest
import torch

from ldu_training.objective import coarse_cross_entropy, silog


def test_a_coarse_label_is_its_classes_summed_probability():
    logits = torch.tensor([[0.1, 0.2, 0.3, 0.4]]).log().expand(2, 4)
    allowed = torch.tensor([[True, False, False, True], [False, True, False, False]])
    expected = [-math.log(0.5), -math.log(0.2)]
    assert coarse_cross_entropy(logits, allowed).tolist() == pytest.approx(expected)


def test_the_papers_depth_loss_by_hand():
    assert silog(torch.tensor([0.1, 0.3])).item() == pytest.approx(10 * (0.05 - 0.85 * 0.04) ** 0.5)
