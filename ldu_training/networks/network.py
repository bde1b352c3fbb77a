"""One encoder under an LDU segmentation head, an LDU depth head and the novelty features."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ldu_training.ldu import LduHead, LduOutput
from ldu_training.networks.decoder import Decoder, conv_norm
from ldu_training.networks.horizon import HorizonCue
from ldu_training.networks.trunk import Trunk, build_encoder
from ldu_training.recipe import DepthSpec, Recipe

# The depth head answers as if every picture had this focal length, in its input's pixels.
CANONICAL_FOCAL_PX = 720.0
TYPICAL_DEPTH_M = 18.0
# The embedding is bounded, so the outputs can grow only as fast as its first gain lets them.
CLASS_GAIN, DEPTH_GAIN = 3.0, 0.5


class Outputs(NamedTuple):
    semantics: LduOutput | None  # class logits
    depth: LduOutput | None  # the logarithm of depth at the canonical focal length
    horizon_row: Tensor | None
    features: Tensor  # what novelty is measured in
    levels: list[tuple[Tensor, ...]]  # what the decoder took and any it gave, finest first


class DenseHead(nn.Module):
    """An LDU head on a decoder's finest level."""

    def __init__(
        self, channels: int, outputs: int, prototypes: int, *, gain: float, centred: bool
    ) -> None:
        super().__init__()
        # Cosines spread further between features of both signs.
        self.centre = conv_norm(channels, channels) if centred else nn.Identity()
        self.ldu = LduHead(channels, outputs, prototypes=prototypes)
        nn.init.constant_(self.ldu.norm.weight, gain)

    def forward(self, level: Tensor) -> LduOutput:
        features = self.centre(level)
        # Half precision would round cosines, and so depth, to a few hundred steps.
        with torch.autocast(level.device.type, enabled=False):
            return self.ldu.forward(features.float())


def _depth_head(channels: int, spec: DepthSpec, *, centred: bool) -> DenseHead:
    head = DenseHead(channels, 1, spec.prototypes, gain=DEPTH_GAIN, centred=centred)
    assert head.ldu.task.bias is not None
    nn.init.constant_(head.ldu.task.bias, math.log(TYPICAL_DEPTH_M))
    return head


class DepthHead(nn.Module):
    """For a decoder that is made for depth."""

    def __init__(self, channels: int, spec: DepthSpec) -> None:
        super().__init__()
        self.head = _depth_head(channels, spec, centred=False)

    def forward(self, pyramid: Sequence[Tensor]) -> tuple[LduOutput, None]:
        return self.head(pyramid[0]), None


class DepthBranch(nn.Module):
    """A second decoder, on the one that segmentation shares."""

    def __init__(self, inputs: Sequence[int], strides: Sequence[int], spec: DepthSpec) -> None:
        super().__init__()
        self.horizon = HorizonCue(inputs, strides)
        self.decoder = Decoder(inputs, spec.channels, strides, separable=True)
        self.head = _depth_head(spec.channels[0], spec, centred=True)

    def forward(self, pyramid: Sequence[Tensor]) -> tuple[LduOutput, Tensor]:
        levels, horizon_row = self.horizon(pyramid)
        return self.head(self.decoder(levels)[0]), horizon_row


class LduNetwork(Trunk):
    def __init__(self, recipe: Recipe, *, pretrained: bool) -> None:
        super().__init__(recipe, build_encoder(recipe, pretrained=pretrained))
        channels, strides, light = recipe.decoder_channels, self.strides, recipe.is_light
        self.level_channels = (
            [sum(pair) for pair in zip(self.input_channels, channels, strict=True)]
            if light
            else self.input_channels
        )
        self.semantics = None
        if recipe.semantics:
            sizes = self.head_channels, len(recipe.classes), recipe.semantics.prototypes
            self.semantics = DenseHead(*sizes, gain=CLASS_GAIN, centred=light)
        self.depth: DepthBranch | DepthHead | None = None
        if recipe.depth:
            self.depth = (
                DepthBranch(channels, strides, recipe.depth)
                if light
                else DepthHead(self.head_channels, recipe.depth)
            )
        self.depth_network: LduNetwork | None = None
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

    @property
    def depth_stride(self) -> int:
        return (self.depth_network or self).head_stride

    @property
    def size_step(self) -> int:
        """An input's sides are multiples of this."""
        return math.lcm(self.strides[-1], (self.depth_network or self).strides[-1])

    def forward(self, pixels: Tensor) -> Outputs:
        outputs = self.decode(pixels, self.encoder(pixels))
        if self.depth_network:
            return outputs._replace(depth=self.depth_network(pixels).depth)
        return outputs

    def decode(self, pixels: Tensor, encoded: Sequence[Tensor]) -> Outputs:
        inputs, pyramid = self.levels(pixels, encoded)
        depth, horizon_row = self.depth(pyramid) if self.depth else (None, None)
        sides = (inputs, pyramid) if len(pyramid) == len(inputs) else (inputs,)
        return Outputs(
            semantics=self.semantics(pyramid[0]) if self.semantics else None,
            depth=depth,
            horizon_row=horizon_row,
            features=self.student(pyramid[-2]) if self.student else encoded[-1],
            levels=list(zip(*sides, strict=True)),
        )
