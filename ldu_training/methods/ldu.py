"""LDU as the paper has it, with none of the novelty prototypes or calibration of a bundle."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ldu_training.ldu import WithLdu, dissimilarity_loss, entropy_loss, uncertainty_loss
from ldu_training.methods.base import Method, Network, Prediction, fit_head
from ldu_training.methods.truth import Truth
from ldu_training.networks.network import CLASS_GAIN, DEPTH_GAIN
from ldu_training.sections import MethodSpec

SECOND_STAGE_RATE = 1e-2


class Ldu(Method):
    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.weight, self.is_depth = network.ldu_weight, network.outputs == 1
        self.model = WithLdu(
            network.new_trunk(),
            channels=network.channels,
            outputs=network.outputs,
            prototypes=network.prototypes,
        )
        head = self.model.head
        assert head.task.bias is not None
        nn.init.constant_(head.norm.weight, DEPTH_GAIN if self.is_depth else CLASS_GAIN)
        nn.init.constant_(head.task.bias, network.typical_output)
        head.uncertainty.requires_grad_("unc" in spec.losses)

    def loss(self, inputs: Any, truth: Truth) -> Tensor:
        prediction, uncertainty, similarity = self.model(inputs)
        values = truth.at(torch.cat([prediction, uncertainty[:, None]], 1))
        terms = {
            "dis": dissimilarity_loss(self.model.head.dm.prototypes),
            "entropy": entropy_loss(similarity),
            "unc": uncertainty_loss(values[:, -1], truth.errors(values[:, :-1].detach())),
        }
        return truth.loss(values[:, :-1]) + self.weight * sum(terms[x] for x in self.spec.losses)

    def learn_outliers(self, batches: Iterable[tuple[Any, Tensor]]) -> None:
        """The second stage: `g_unc` alone learns which inputs are outliers."""
        self.eval().requires_grad_(False)
        losses = (
            functional.binary_cross_entropy_with_logits(self.model(inputs).uncertainty, outlying)
            for inputs, outlying in batches
        )
        fit_head(self.model.head.uncertainty, losses, SECOND_STAGE_RATE)

    def forward(self, inputs: Any) -> Prediction:
        output, uncertainty, _ = self.model(inputs)
        if self.is_depth:
            return Prediction(output, (-uncertainty).sigmoid(), uncertainty.sigmoid())
        plain = Prediction.of(output)
        return plain._replace(doubt=uncertainty.sigmoid()) if self.spec.score == "g_unc" else plain
