"""One encoder under an LDU segmentation head, an LDU depth head and the novelty features."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ldu_perception.errors import LduError
from ldu_training.ldu import LduHead, LduOutput
from ldu_training.networks.decoder import Decoder, conv_norm
from ldu_training.networks.detail import TOKEN_STRIDE, DetailPyramid
from ldu_training.networks.encoder import Encoder
from ldu_training.networks.horizon import HorizonCue
from ldu_training.recipe import DepthSpec, Recipe

# The depth head answers as if every picture had this focal length, in its input's pixels.
CANONICAL_FOCAL_PX = 720.0
TYPICAL_DEPTH_M = 18.0


class Outputs(NamedTuple):
    semantics: LduOutput | None  # class logits
    depth: LduOutput | None  # the logarithm of depth at the canonical focal length
    horizon_row: Tensor | None
    features: Tensor  # what novelty is measured in
    levels: list[tuple[Tensor, Tensor]]  # what the decoder took and gave, finest first


class DenseHead(nn.Module):
    """An LDU head on a decoder's finest level."""

    def __init__(self, channels: int, outputs: int, prototypes: int, *, gain: float) -> None:
        super().__init__()
        self.centre = conv_norm(channels, channels)  # cosines need features of both signs
        self.ldu = LduHead(channels, outputs, prototypes=prototypes)
        # The embedding is bounded, so the outputs can grow only as fast as this lets them.
        nn.init.constant_(self.ldu.norm.weight, gain)

    def forward(self, level: Tensor) -> LduOutput:
        features = self.centre(level)
        # Half precision would round cosines, and so depth, to a few hundred steps.
        with torch.autocast(level.device.type, enabled=False):
            return self.ldu.forward(features.float())


class DepthBranch(nn.Module):
    def __init__(self, inputs: Sequence[int], strides: Sequence[int], spec: DepthSpec) -> None:
        super().__init__()
        self.horizon = HorizonCue(inputs, strides)
        self.decoder = Decoder(inputs, spec.channels, strides, separable=True)
        self.head = DenseHead(spec.channels[0], 1, spec.prototypes, gain=0.5)
        task = self.head.ldu.task
        assert task.bias is not None
        nn.init.constant_(task.bias, math.log(TYPICAL_DEPTH_M))

    def forward(self, pyramid: Sequence[Tensor]) -> tuple[LduOutput, Tensor]:
        levels, horizon_row = self.horizon(pyramid)
        return self.head(self.decoder(levels)[0]), horizon_row


class LduNetwork(nn.Module):
    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__()
        spec, channels = recipe.encoder, recipe.decoder_channels
        self.encoder = Encoder(
            spec.name,
            pretrained=pretrained,
            frozen=spec.frozen,
            stages=spec.stages,
            token_stride=TOKEN_STRIDE if spec.detail else None,
        )
        self.detail = DetailPyramid(self.encoder.channels, spec.detail) if spec.detail else None
        pyramid = self.detail or self.encoder
        self.strides = strides = list(pyramid.strides)
        for size in (*recipe.shapes, *recipe.data.crops):
            if size.width % strides[-1] or size.height % strides[-1]:
                raise LduError(
                    f"The size {size} does not fit {spec.name}. "
                    f"Make `shapes` and `data.crops` multiples of {strides[-1]}."
                )
        self.decoder = Decoder(pyramid.channels, channels, strides)
        self.level_channels = [sum(pair) for pair in zip(pyramid.channels, channels, strict=True)]
        self.semantics = (
            DenseHead(channels[0], len(recipe.classes), recipe.semantics.prototypes, gain=3)
            if recipe.semantics
            else None
        )
        self.depth = DepthBranch(channels, strides, recipe.depth) if recipe.depth else None
        self.student = (
            nn.Sequential(
                conv_norm(channels[-2], 2 * channels[-2]),
                nn.ReLU(),
                nn.Conv2d(2 * channels[-2], recipe.teacher.channels, 1),
            )
            if recipe.teacher
            else None
        )
        self.feature_stride = strides[-2] if recipe.teacher else self.encoder.strides[-1]
        self.feature_channels = (
            recipe.teacher.channels if recipe.teacher else self.encoder.channels[-1]
        )

    def forward(self, pixels: Tensor) -> Outputs:
        return self.decode(pixels, self.encoder(pixels))

    def decode(self, pixels: Tensor, encoded: Sequence[Tensor]) -> Outputs:
        inputs = self.detail(pixels, encoded) if self.detail else encoded
        pyramid = self.decoder(inputs)
        depth, horizon_row = self.depth(pyramid) if self.depth else (None, None)
        return Outputs(
            semantics=self.semantics(pyramid[0]) if self.semantics else None,
            depth=depth,
            horizon_row=horizon_row,
            features=self.student(pyramid[-2]) if self.student else encoded[-1],
            levels=list(zip(inputs, pyramid, strict=True)),
        )
