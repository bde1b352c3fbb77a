"""Any timm model as a feature pyramid."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from timm.models._features import FeatureGetterNet
from torch import Tensor, nn
from torch.nn import functional

from ldu_perception.errors import LduError


class Encoder(nn.Module):
    """Takes N×3×H×W RGB from 0 to 255 and gives the chosen stages' features, finest first."""

    mean: Tensor
    gain: Tensor

    def __init__(
        self,
        name: str,
        *,
        pretrained: bool,
        frozen: bool,
        stages: list[int],
        token_stride: int | None = None,
    ) -> None:
        """With `token_stride`, a transformer sees the picture scaled to make that its stride."""
        super().__init__()
        try:
            statistics = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
        except RuntimeError:  # a known architecture with an unknown tag
            statistics = None
        if statistics is None:
            raise LduError(f"timm has no encoder {name!r}. See timm.list_models(pretrained=True).")
        if timm.models.is_model_in_modules(name, ["vision_transformer"]):
            # Built by hand to keep the final norm: raw tokens have a few huge channels.
            transformer = timm.create_model(name, pretrained=pretrained, dynamic_img_size=True)
            self.model: Any = FeatureGetterNet(transformer, tuple(stages), norm=True)
        elif token_stride:
            raise LduError(f"{name} is not a vision transformer. Remove encoder.detail.")
        else:
            self.model = timm.create_model(
                name, pretrained=pretrained, features_only=True, out_indices=stages
            )
        self.channels: list[int] = self.model.feature_info.channels()
        self.strides: list[int] = self.model.feature_info.reduction()
        self._patch = self.strides[-1]
        if token_stride:
            self.strides = [token_stride] * len(stages)
        self.register_buffer("mean", 255 * _per_channel(statistics.mean), persistent=False)
        self.register_buffer("gain", 1 / 255 / _per_channel(statistics.std), persistent=False)
        self.name, self.frozen = name, frozen
        self.requires_grad_(not frozen).train()

    def train(self, mode: bool = True) -> "Encoder":
        # A frozen encoder's batch statistics stay frozen too.
        return super().train(mode and not self.frozen)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        if self._patch != self.strides[-1]:
            size = [side // self.strides[-1] * self._patch for side in pixels.shape[2:]]
            pixels = functional.interpolate(pixels, size, mode="bilinear")
        return list(self.model((pixels - self.mean) * self.gain))


def as_channels_first(pixels: Tensor) -> Tensor:
    """N×H×W×3 bytes as an encoder's input. Cast first: TensorRT cannot transpose bytes."""
    return pixels.to(torch.float32).permute(0, 3, 1, 2)


def _per_channel(values: Sequence[float]) -> Tensor:
    return torch.tensor(values).view(1, 3, 1, 1)
