"""The three losses that LDU adds to a task's own."""

import torch
from torch import Tensor
from torch.nn import functional


def dissimilarity_loss(prototypes: Tensor) -> Tensor:
    """Minus the mean distance between prototypes.

    Between unit vectors: the cosine ignores length, so the paper's raw sum could fall for ever.
    """
    return -torch.pdist(functional.normalize(prototypes)).mean()


def entropy_loss(similarity: Tensor) -> Tensor:
    """Minus the entropy of the softmax over prototypes (axis 1), averaged over samples."""
    log_shares = similarity.log_softmax(1)
    return (log_shares.exp() * log_shares).sum(1).mean()


def uncertainty_loss(uncertainty: Tensor, task_losses: Tensor) -> Tensor:
    """Teach `uncertainty` (logits) each valid sample's task loss, min-max normalised."""
    if task_losses.numel() == 0:
        return uncertainty.sum()  # zero, but in the graph, which DDP needs
    # Detached, or the task learns to be as wrong as the head expects.
    least, most = task_losses.detach().aminmax()
    target = (task_losses.detach() - least) / (most - least).clamp_min(1e-12)
    return functional.binary_cross_entropy_with_logits(uncertainty, target)


def ldu_loss(
    prototypes: Tensor, similarity: Tensor, uncertainty: Tensor, task_losses: Tensor
) -> Tensor:
    """The sum that the paper weighs by λ."""
    return (
        dissimilarity_loss(prototypes)
        + entropy_loss(similarity)
        + uncertainty_loss(uncertainty, task_losses)
    )
