"""LDU on a network of your own."""

from typing import Any

import torch
from torch import Tensor, nn

from ldu_training.ldu.layers import LduHead, LduOutput
from ldu_training.ldu.losses import ldu_loss


class WithLdu(nn.Module):
    """`extractor` is your network without its last layer. It gives N×C or N×C×H×W features."""

    def __init__(
        self, extractor: nn.Module, *, channels: int, outputs: int, prototypes: int
    ) -> None:
        super().__init__()
        self.extractor, self.head = extractor, LduHead(channels, outputs, prototypes=prototypes)

    def forward(self, inputs: Any) -> LduOutput:
        features = self.extractor(inputs)
        with torch.autocast(features.device.type, enabled=False):
            return self.head.forward(features.float())

    def loss(self, output: LduOutput, errors: Tensor, valid: Tensor | None = None) -> Tensor:
        """LDU's terms, to weigh by λ. `errors` is the task's loss for each image or pixel."""
        uncertainty = output.uncertainty
        if valid is not None:
            uncertainty, errors = uncertainty[valid], errors[valid]
        return ldu_loss(self.head.dm.prototypes, output.similarity, uncertainty, errors)
