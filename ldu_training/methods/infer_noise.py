"""Infer-noise (Mi and others, 2019): a network trained as usual, and read under noise."""

from typing import Any

import torch
from torch import Tensor

from ldu_training.methods.base import Network, Prediction, disturb
from ldu_training.methods.plain import Plain
from ldu_training.sections import MethodSpec


class InferNoise(Plain):
    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        disturb(self.trunk, self._noisy)

    def _noisy(self, values: Tensor) -> Tensor:
        """In proportion to each value, so that one setting suits every layer."""
        if self.training:
            return values
        return values * (1 + self.spec.noise * torch.randn_like(values))

    def forward(self, inputs: Any) -> Prediction:
        return Prediction.of_samples([self.output(inputs) for _ in range(self.spec.passes)])
