"""A large pretrained encoder's features for each training frame, for a small one to imitate.

Fine-tuning on streets makes an encoder forget whatever the labels do not ask for, which is what
the novelty distance needs. Imitating a teacher keeps it, and also teaches from unlabelled pixels.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch

from ldu_perception.common.arrays import Array, Rgb, Size
from ldu_perception.common.cache import atomically
from ldu_perception.common.cpu import has_bf16
from ldu_perception.geometry.resizing import resize
from ldu_perception.offline.calibration.prototypes import unit
from ldu_training.data.teacher_cache import cache_path
from ldu_training.networks.encoder import Encoder, as_channels_first

CELLS_PER_FRAME = 1000
# The teacher leaves this channel at 0. Pasted unknown objects are taught to point along it.
UNKNOWN_CHANNEL = -1


class CachedFeatures:
    """Runs a timm model on whole frames. The cache's key is its name and the frame's pixels."""

    def __init__(self, name: str) -> None:
        self._name = name

    @torch.no_grad()
    def __call__(self, rgb: Rgb) -> Array:
        """The last stage's features, as rows × columns × channels."""
        path = cache_path(f"{self._name} {rgb.shape}".encode(), rgb, ".npy")
        if not path.exists():
            stride = self._encoder.strides[-1]
            cells_per_pixel = (CELLS_PER_FRAME / rgb.shape[0] / rgb.shape[1]) ** 0.5
            size = Size(*(round(side * cells_per_pixel) * stride for side in Size.of(rgb)))
            pixels = as_channels_first(torch.from_numpy(resize(rgb, size))[None])
            with torch.autocast("cpu", enabled=has_bf16()):
                features = self._encoder(pixels)[-1][0].permute(1, 2, 0)
            with atomically(path) as partial:
                np.save(partial, features.half().numpy())
        return np.asarray(np.load(path))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self._name, pretrained=True, frozen=True, stages=[-1])


class Projection:
    """Reduces a teacher's features to their principal components."""

    def __init__(self, channels: int, examples: Iterable[Array]) -> None:
        cells = np.vstack([_unit_cells(grid) for grid in examples])
        self._mean = cells.mean(0)
        _, axes = np.linalg.eigh(np.cov(cells.T))
        self._axes = np.pad(axes[:, 1 - channels :].astype(np.float32), ((0, 0), (0, 1)))

    def __call__(self, grid: Array) -> Array:
        """Unit vectors, as rows × columns × channels."""
        reduced = unit((_unit_cells(grid) - self._mean) @ self._axes)
        return reduced.astype(np.float16).reshape(*grid.shape[:2], -1)


def _unit_cells(grid: Array) -> Array:
    return unit(grid.astype(np.float32).reshape(-1, grid.shape[2]))
