"""The network with its pre- and post-processing: bytes in, finished maps out."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ldu_perception.bundle import map_names
from ldu_perception.classes import SKY
from ldu_training.ldu import cosine_similarity
from ldu_training.networks.decoder import upsample
from ldu_training.networks.encoder import as_channels_first
from ldu_training.networks.network import CANONICAL_FOCAL_PX, LduNetwork, Outputs
from ldu_training.recipe import Recipe

MAP_STRIDE = 2
MIN_DEPTH_M = 0.1


class Cues(NamedTuple):
    """For each confidence, 1×2×h×w values that a logistic curve turns into a probability."""

    semantics: Tensor | None
    depth: Tensor | None


def cues(outputs: Outputs) -> Cues:
    semantics = depth = None
    if outputs.semantics:
        logits = outputs.semantics.prediction
        # The odds against the best class are the sum of the others' exponentials.
        odds = (logits - logits.amax(1, keepdim=True)).exp().sum(1, keepdim=True) - 1
        log_odds = -odds.clamp(1e-4, 1e4).log()
        semantics = torch.cat([log_odds, outputs.semantics.uncertainty[:, None]], 1)
    if outputs.depth:
        depth = torch.cat([outputs.depth.prediction, outputs.depth.uncertainty[:, None]], 1)
    return Cues(semantics, depth)


def logistic(values: Tensor, curve: Tensor) -> Tensor:
    """`curve` holds a weight for each channel of `values`, then a bias."""
    return ((values * curve[:-1].view(1, -1, 1, 1)).sum(1, keepdim=True) + curve[-1:]).sigmoid()


def novelty_distance(features: Tensor, prototypes: Tensor) -> Tensor:
    return 1 - cosine_similarity(features, prototypes).amax(1, keepdim=True)


class InferenceGraph(nn.Module):
    """What `ldu export` writes. Its arguments after `focal` are a bundle's calibration."""

    def __init__(self, network: LduNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network = network
        self.sky = recipe.class_names.index(SKY) if SKY in recipe.class_names else None
        self.max_depth_m = recipe.depth.max_m if recipe.depth else None
        self.output_names = [
            *map_names(semantics=bool(recipe.semantics), depth=bool(recipe.depth)),
            "features",
        ]

    def forward(
        self,
        image: Tensor,
        focal: Tensor,
        prototypes: Tensor,
        ood_curve: Tensor,
        confidence_curve: Tensor,
        depth_confidence_curve: Tensor,
    ) -> tuple[Tensor, ...]:
        outputs = self.network.forward(as_channels_first(image))
        semantic_cues, depth_cues = cues(outputs)
        ood_score = logistic(self.distance_map(outputs.features, prototypes), ood_curve)
        maps, labels = {"features": outputs.features, "ood_score": ood_score}, None
        if outputs.semantics and semantic_cues is not None:
            # Through float: TensorRT makes bytes from nothing else.
            labels = self._enlarged(outputs.semantics.prediction).argmax(1, keepdim=True).float()
            maps["semantic"] = labels.to(torch.uint8)
            # No label is right for an unknown object, however sure the head is. The square
            # leaves familiar pixels, and so the calibration, nearly as they were.
            confidence = self._enlarged(logistic(semantic_cues, confidence_curve))
            maps["confidence"] = confidence * (1 - ood_score * ood_score)
        if outputs.depth and depth_cues is not None:
            metres = self._enlarged(outputs.depth.prediction).exp() * (focal / CANONICAL_FOCAL_PX)
            maps["depth"] = metres.clamp(MIN_DEPTH_M, self.max_depth_m)
            maps["depth_confidence"] = self._enlarged(logistic(depth_cues, depth_confidence_curve))
            if labels is not None and self.sky is not None:
                sky = labels == float(self.sky)
                maps["depth"] = maps["depth"].masked_fill(sky, torch.nan)
                maps["depth_confidence"] = maps["depth_confidence"].masked_fill(sky, 0)
        return tuple(maps[name] for name in self.output_names)

    def distance_map(self, features: Tensor, prototypes: Tensor) -> Tensor:
        distance = novelty_distance(features, prototypes)
        return upsample(distance, self.network.feature_stride // MAP_STRIDE)

    def _enlarged(self, maps: Tensor) -> Tensor:
        return upsample(maps, self.network.strides[0] // MAP_STRIDE)
