"""Deep ensembles (Lakshminarayanan, Pritzel and Blundell, 2017)."""

from typing import Any

import torch
from torch import Tensor, nn

from ldu_training.methods.base import Method, Network, Prediction
from ldu_training.methods.plain import Plain
from ldu_training.methods.truth import Truth
from ldu_training.sections import MethodSpec


class Ensemble(Method):
    """The members start apart and see the same batches. Each learns from its own loss alone."""

    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.members: Any = nn.ModuleList(Plain(network, spec) for _ in range(spec.members))

    def loss(self, inputs: Any, truth: Truth) -> Tensor:
        return torch.stack([member.loss(inputs, truth) for member in self.members]).sum()

    def forward(self, inputs: Any) -> Prediction:
        return Prediction.of_samples([member.output(inputs) for member in self.members])
