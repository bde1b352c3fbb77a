"""The network as it is: the maximum class probability (Hendrycks and Gimpel, 2017)."""

from typing import Any

from torch import Tensor

from ldu_training.methods.base import Method, Network, Prediction
from ldu_training.methods.truth import Truth
from ldu_training.sections import MethodSpec


class Plain(Method):
    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.trunk, self.last = network.new_trunk(), network.last_layer()

    def output(self, inputs: Any) -> Tensor:
        return self.last(self.trunk(inputs))

    def loss(self, inputs: Any, truth: Truth) -> Tensor:
        return truth.loss(truth.at(self.output(inputs)))

    def forward(self, inputs: Any) -> Prediction:
        return Prediction.of(self.output(inputs))
