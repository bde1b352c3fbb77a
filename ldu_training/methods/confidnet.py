"""ConfidNet (Corbière and others, 2019): a second head learns the true class's probability."""

from typing import Any

import torch
from torch import Tensor, nn

from ldu_training.methods.base import Lessons, Network, Pointwise, Prediction, fit_head
from ldu_training.methods.plain import Plain
from ldu_training.methods.truth import Truth
from ldu_training.objective import mean
from ldu_training.sections import MethodSpec

WIDTH, LEARNING_RATE = 128, 2e-3


class ConfidNet(Plain):
    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.judge = nn.Sequential(
            Pointwise(network.channels, WIDTH),
            nn.ReLU(),
            Pointwise(WIDTH, WIDTH),
            nn.ReLU(),
            Pointwise(WIDTH, 1),
            nn.Sigmoid(),
        ).requires_grad_(False)

    def finish(self, lessons: Lessons) -> None:
        fit_head(self.judge, (self._misjudgement(*each) for each in lessons), LEARNING_RATE)

    def _misjudgement(self, inputs: Any, truth: Truth) -> Tensor:
        with torch.no_grad():
            features = self.trunk(inputs)
            true_class_probability = (-truth.errors(truth.at(self.last(features)))).exp()
        return mean((truth.at(self.judge(features))[:, 0] - true_class_probability) ** 2)

    def forward(self, inputs: Any) -> Prediction:
        features = self.trunk(inputs)
        confidence = self.judge(features)[:, 0]
        return Prediction(self.last(features), confidence, 1 - confidence)
