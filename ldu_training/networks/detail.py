"""Turns a vision transformer's one coarse grid into a pyramid with sharp edges."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ldu_training.networks.decoder import conv_norm

TOKEN_STRIDE = 16
STEM_CHANNELS = 16
# A frozen encoder's features are the same each time, so a decoder soon knows them by heart.
TOKEN_DROPOUT = 0.15


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_norm(inputs, outputs, 3, stride=2), nn.ReLU())


class DetailPyramid(nn.Module):
    """Two levels from the pixels, one of all the chosen layers' tokens, and one for context."""

    strides = (TOKEN_STRIDE // 4, TOKEN_STRIDE // 2, TOKEN_STRIDE, TOKEN_STRIDE * 2)

    def __init__(self, token_channels: Sequence[int], channels: tuple[int, int]) -> None:
        super().__init__()
        fine, coarse = channels
        self.fine = nn.Sequential(_halving(3, STEM_CHANNELS), _halving(STEM_CHANNELS, fine))
        self.coarse = _halving(fine, coarse)
        self.dropout = nn.Dropout2d(TOKEN_DROPOUT)
        self.channels = [fine, coarse, sum(token_channels), token_channels[-1]]

    def forward(self, pixels: Tensor, tokens: Sequence[Tensor]) -> list[Tensor]:
        fine = self.fine(pixels / 64 - 2)
        return [
            fine,
            self.coarse(fine),
            self.dropout(torch.cat(list(tokens), 1)),
            self.dropout(functional.avg_pool2d(tokens[-1], 2)),
        ]
