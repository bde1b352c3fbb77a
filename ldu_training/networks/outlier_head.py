"""LDU's second stage, for images: the uncertainty head again, now taught by outliers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ldu_training.networks.decoder import Decoder, upsample
from ldu_training.networks.network import LduNetwork, Outputs

# The made-up outliers are easy, so any one feature would do. Real ones need them all.
DROPOUT = 0.3


class OutlierHead(nn.Module):
    """The log odds that a pixel is of an unknown object, before the novelty distance is added.

    It reads the coarsest levels of both the encoder and the decoder, one for each of `channels`.
    """

    def __init__(self, network: LduNetwork, channels: Sequence[int]) -> None:
        super().__init__()
        self._levels = len(channels)
        inputs, strides = network.level_channels[-self._levels :], network.strides[-self._levels :]
        self.factor = strides[0] // network.head_stride
        self.dropout = nn.Dropout2d(DROPOUT)
        self.decoder = Decoder(inputs, channels, strides, separable=True)
        self.odds = nn.Conv2d(channels[0], 1, 1)

    def inputs(self, outputs: Outputs) -> list[Tensor]:
        return [torch.cat(pair, 1) for pair in outputs.levels[-self._levels :]]

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        finest = self.decoder([self.dropout(level) for level in inputs])[0]
        return upsample(self.odds(finest), self.factor)
