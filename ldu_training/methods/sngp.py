"""SNGP (Liu and others, 2020): a Gaussian process on random Fourier features, as the last layer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ldu_training.methods.base import Lessons, Network, Pointwise, Prediction
from ldu_training.methods.spectral import Spectral
from ldu_training.sections import MethodSpec

WAVES = 1024
MEAN_FIELD = math.pi / 8


class Sngp(Spectral):
    covariance: Tensor

    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.waves = Pointwise(network.channels, WAVES).requires_grad_(False)
        nn.init.normal_(self.waves.weight, std=network.channels**-0.5)
        nn.init.uniform_(self.waves.bias, 0, 2 * math.pi)
        self.last = Pointwise(WAVES, network.outputs)
        self.register_buffer("covariance", torch.eye(WAVES))

    def fourier(self, inputs: Tensor) -> Tensor:
        features = self.trunk(inputs)
        return math.sqrt(2) * self.waves(functional.layer_norm(features, features.shape[1:])).cos()

    def output(self, inputs: Tensor) -> Tensor:
        return self.last(self.fourier(inputs))

    def finish(self, lessons: Lessons) -> None:
        """The Laplace approximation, with one covariance for all the classes."""
        precision = torch.eye(WAVES, dtype=torch.float64, device=self.covariance.device)
        for inputs, _ in lessons:
            waves = self.fourier(inputs)
            sure = self.last(waves).softmax(1).amax(1, keepdim=True)
            precision += (sure * (1 - sure) * waves).T @ waves
        self.covariance = precision.inverse().float()

    def forward(self, inputs: Tensor) -> Prediction:
        waves = self.fourier(inputs)
        variance = (waves @ self.covariance * waves).sum(1, keepdim=True)
        logits = self.last(waves) / (1 + MEAN_FIELD * variance).sqrt()
        # Dempster and Shafer's K / (K + Σ exp(logit)).
        doubt = (math.log(logits.shape[1]) - logits.logsumexp(1)).sigmoid()
        return Prediction.of(logits)._replace(doubt=doubt)
