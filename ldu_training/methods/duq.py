"""DUQ (van Amersfoort and others, 2020), and G-DUQ (Gao and Zeng, 2021) when k is above 1."""

import torch
from torch import Tensor, nn

from ldu_training.methods.base import Method, Network, Pointwise, Prediction
from ldu_training.methods.truth import Truth
from ldu_training.sections import MethodSpec


class Duq(Method):
    counts: Tensor
    sums: Tensor

    def __init__(self, network: Network, spec: MethodSpec) -> None:
        super().__init__(network, spec)
        self.trunk = network.new_trunk()
        self.projections = Pointwise(network.channels, network.outputs * spec.centroid_size, False)
        # Of full rank from the start, or it sees only the directions that tell classes apart.
        nn.init.normal_(self.projections.weight, std=network.channels**-0.5)
        self.register_buffer("counts", torch.ones(network.outputs, 1))
        self.register_buffer("sums", spec.sigma * torch.randn(network.outputs, spec.centroid_size))

    def embed(self, inputs: Tensor) -> Tensor:
        """W_c f(x): N × classes × centroid size."""
        return self.projections(self.trunk(inputs)).unflatten(1, self.sums.shape)

    def log_kernels(self, embedded: Tensor) -> Tensor:
        return -((embedded - self.sums / self.counts) ** 2).mean(2) / (2 * self.spec.sigma**2)

    def loss(self, inputs: Tensor, truth: Truth) -> Tensor:
        inputs = inputs.detach().requires_grad_(self.spec.penalty > 0)
        embedded = self.embed(inputs)
        log_kernels = self.log_kernels(embedded)
        # The cross-entropy in logarithms, which keep a gradient where a kernel rounds to 0.
        log_rest = (1e-7 - log_kernels.expm1()).log()
        loss = -torch.where(truth.values, log_kernels, log_rest).mean()
        if self.spec.penalty:
            (slopes,) = torch.autograd.grad(log_kernels.exp().sum(), inputs, create_graph=True)
            loss = loss + self.spec.penalty * ((slopes.flatten(1).norm(dim=1) - 1) ** 2).mean()
        members = truth.values[..., None].float()
        self.counts.lerp_(members.sum(0), 1 - self.spec.gamma)
        self.sums.lerp_((members * embedded.detach()).sum(0), 1 - self.spec.gamma)
        return loss

    def forward(self, inputs: Tensor) -> Prediction:
        log_kernels = self.log_kernels(self.embed(inputs))
        highest = log_kernels.topk(self.spec.k).values
        return Prediction(log_kernels, highest.exp().mean(1), -highest.logsumexp(1))
