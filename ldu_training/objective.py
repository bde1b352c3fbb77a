"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from ldu_training.data.batches import Batch
from ldu_training.ldu import LduOutput, ldu_loss
from ldu_training.networks.network import DenseHead, LduNetwork, Outputs
from ldu_training.recipe import Recipe

HORIZON_WEIGHT_PER_PX = 0.005


def coarse_cross_entropy(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the summed probability of the classes that each label allows."""
    return logits.logsumexp(-1) - logits.masked_fill(~allowed, -torch.inf).logsumexp(-1)


def silog(log_errors: Tensor) -> Tensor:
    """The depth loss of the LDU paper, which forgives most of an error in overall scale."""
    return 10 * (mean(log_errors**2) - 0.85 * mean(log_errors) ** 2).clamp_min(1e-8).sqrt()


def losses(
    recipe: Recipe, network: LduNetwork, outputs: Outputs, batch: Batch
) -> dict[str, Tensor]:
    """Each weighted term. A view counts only towards the tasks that its dataset labels."""
    terms = {}
    if network.semantics and outputs.semantics:
        logits, uncertainty, allowed = _at_truth(outputs.semantics, batch, "labels")
        errors = coarse_cross_entropy(logits, allowed)
        terms["semantics"] = mean(errors)
        terms["semantics_ldu"] = recipe.ldu_weight * _ldu(
            network.semantics, outputs.semantics, uncertainty, errors
        )
    if recipe.depth and network.depth and outputs.depth:
        log_depth, uncertainty, truth = _at_truth(outputs.depth, batch, "depth")
        errors = log_depth[..., 0] - truth
        task = silog(errors) if recipe.depth.loss == "silog" else mean(errors.abs())
        terms["depth"] = recipe.depth.weight * task
        terms["depth_ldu"] = recipe.ldu_weight * _ldu(
            network.depth.head, outputs.depth, uncertainty, errors.abs()
        )
    if outputs.horizon_row is not None:
        misses = (outputs.horizon_row - batch["horizon"])[batch["has_horizon"]]
        terms["horizon"] = HORIZON_WEIGHT_PER_PX * mean(misses.abs())
    if recipe.teacher:
        features, truth = _sample(outputs.features, batch, "teacher")
        cosines = functional.cosine_similarity(features, truth, dim=-1)
        terms["teacher"] = recipe.teacher.weight * mean(1 - cosines)
    return terms


def _ldu(head: DenseHead, output: LduOutput, uncertainty: Tensor, errors: Tensor) -> Tensor:
    # Neighbouring cells are alike, so every fourth one estimates the entropy as well.
    similarity = output.similarity[..., ::2, ::2]
    return ldu_loss(head.ldu.dm.prototypes, similarity, uncertainty, errors)


def _at_truth(output: LduOutput, batch: Batch, name: str) -> tuple[Tensor, Tensor, Tensor]:
    maps = torch.cat([output.prediction, output.uncertainty[:, None]], 1)
    values, truth = _sample(maps, batch, name)
    return values[..., :-1], values[..., -1], truth


def _sample(maps: Tensor, batch: Batch, name: str) -> tuple[Tensor, Tensor]:
    """The maps' values at a target's points, and that target, for the views that have it."""
    present = batch[f"has_{name}"]
    return sample_at(maps[present], batch[f"{name}_positions"][present]), batch[name][present]


def sample_at(maps: Tensor, positions: Tensor) -> Tensor:
    """N×C×H×W maps at N×n×2 positions: N×n×C."""
    values = functional.grid_sample(
        maps.float(), positions[:, None], padding_mode="border", align_corners=False
    )
    return values[:, :, 0].transpose(1, 2)


def mean(values: Tensor) -> Tensor:
    """Of nothing, 0."""
    return values.sum() / max(values.numel(), 1)
