"""Single-PU (Kendall and Gal, 2017): a mean and a variance, by their Gaussian likelihood."""

from typing import Any

import torch
from torch import Tensor

from ldu_training.methods.base import Network, Pointwise, Prediction
from ldu_training.methods.plain import Plain
from ldu_training.methods.truth import Truth
from ldu_training.objective import mean
from ldu_training.sections import MethodSpec


class SinglePu(Plain):
    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.log_variance = Pointwise(network.channels, 1)

    def output(self, inputs: Any) -> Tensor:
        features = self.trunk(inputs)
        return torch.cat([self.last(features), self.log_variance(features)], 1)

    def loss(self, inputs: Any, truth: Truth) -> Tensor:
        values = truth.at(self.output(inputs))
        return mean(truth.errors(values) ** 2 / values[:, 1].exp() + values[:, 1]) / 2

    def forward(self, inputs: Any) -> Prediction:
        output = self.output(inputs)
        return Prediction.of_depth(output[:, :1], output[:, 1])
