import math

import pytest
import torch

from ldu_training.ldu import dissimilarity_loss, entropy_loss, ldu_loss, uncertainty_loss

PROTOTYPES = torch.tensor([[5.0, 0], [0, 1], [-0.1, 0]])
DISSIMILARITY = -(2 * math.sqrt(2) + 2) / 3
SIMILARITY = torch.tensor([[0, math.log(3)], [1.0, 1]])
ENTROPY = (0.25 * math.log(0.25) + 0.75 * math.log(0.75) + math.log(0.5)) / 2
LOGITS, TASK_LOSSES = torch.tensor([0, math.log(3), math.log(3)]), torch.tensor([2.0, 3, 6])
# Probabilities 1/2, 3/4 and 3/4 against targets 0, 1/4 and 1.
UNCERTAINTY = -(math.log(0.5) + 0.25 * math.log(0.75) + 0.75 * math.log(0.25) + math.log(0.75)) / 3


def test_dissimilarity_is_between_unit_vectors():
    assert dissimilarity_loss(PROTOTYPES).item() == pytest.approx(DISSIMILARITY)


def test_entropy_for_images_and_for_pixels():
    assert entropy_loss(SIMILARITY).item() == pytest.approx(ENTROPY)
    assert entropy_loss(SIMILARITY.T.reshape(1, 2, 1, 2)).item() == pytest.approx(ENTROPY)


def test_uncertainty_learns_the_normalised_task_loss():
    assert uncertainty_loss(LOGITS, TASK_LOSSES).item() == pytest.approx(UNCERTAINTY)


def test_the_three_are_summed():
    total = ldu_loss(PROTOTYPES, SIMILARITY, LOGITS, TASK_LOSSES)
    assert total.item() == pytest.approx(DISSIMILARITY + ENTROPY + UNCERTAINTY)


def test_the_target_takes_no_gradient():
    logits, task_losses = LOGITS.clone().requires_grad_(), TASK_LOSSES.clone().requires_grad_()
    uncertainty_loss(logits, task_losses).backward()
    assert task_losses.grad is None
    assert logits.grad.abs().min() > 0


def test_equal_losses_and_no_samples_stay_finite():
    assert uncertainty_loss(torch.zeros(3), torch.ones(3)).item() == pytest.approx(math.log(2))
    assert uncertainty_loss(torch.zeros(0), torch.zeros(0)).item() == 0
