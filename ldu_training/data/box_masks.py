"""The masks of boxed road users, from Segment Anything (Kirillov and others, 2023)."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from ldu_perception.common.arrays import Array, Rgb, Size
from ldu_perception.common.cache import atomically
from ldu_perception.offline.datasets.base import Box
from ldu_training.data.teacher_cache import cache_path

WINDOW_PX = 224  # of SAM's attention; a part of a window costs as much as a whole one
MOST_WINDOWS = np.array([4, 2])
TYPICAL_BOX_PX = 72  # the height that SAM is shown, where the windows allow it
MARGIN = 0.15  # of a box's height


class BoxMasks:
    """Runs SAM on the part of a frame that holds the boxes, and keeps the masks on disk."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, rgb: Rgb, boxes: Sequence[Box]) -> Array:
        """A mask of the frame's size for each box."""
        if not boxes:
            return np.zeros((0, *rgb.shape[:2]), bool)
        corners = np.array([(box.left, box.top, box.right, box.bottom) for box in boxes], float)
        about = f"{self._name} {rgb.shape}".encode() + corners.tobytes()
        path = cache_path(about, rgb, ".npz")
        if not path.exists():
            with atomically(path) as partial, partial.open("wb") as file:
                np.savez_compressed(file, masks=self._predict(rgb, corners.reshape(-1, 2, 2)))
        with np.load(path) as stored:
            return np.asarray(stored["masks"])

    @torch.no_grad()
    def _predict(self, rgb: Rgb, corners: Array) -> Array:
        scale, shift, size = _crop(corners, Size.of(rgb))
        move = np.column_stack([scale * np.eye(2), shift + (scale - 1) / 2])
        crop = cv2.warpAffine(rgb, move, size, flags=cv2.INTER_CUBIC, borderValue=cv2.mean(rgb))
        pixels = torch.from_numpy((crop / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD)
        prompts = torch.from_numpy(corners * scale + shift - 0.5).flatten(1)
        logits = self._logits(pixels.float().permute(2, 0, 1)[None], prompts.float()[None])
        stride = size.width / logits.shape[2]
        back = np.column_stack([np.eye(2) * scale, shift + (scale - stride) / 2]) / stride
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.stack(
            [cv2.warpAffine(each, back, Size.of(rgb), flags=flags) > 0 for each in logits.numpy()]
        )

    def _logits(self, pixels: Tensor, prompts: Tensor) -> Tensor:
        """SAM on only the top left of its 1024×1024 input, which is several times faster."""
        sam = self._model
        encoder = sam.vision_encoder
        tokens = encoder.patch_embed.projection(pixels).permute(0, 2, 3, 1)
        rows, columns = map(slice, tokens.shape[1:3])
        tokens = tokens + encoder.pos_embed[:, rows, columns]
        for layer in encoder.layers:
            tokens = layer(tokens)
        sparse, dense = sam.get_prompt_embeddings(input_boxes=prompts)
        logits: Tensor = sam.mask_decoder(
            encoder.neck(tokens),
            sam.get_image_wide_positional_embeddings()[..., rows, columns],
            sparse,
            dense[..., rows, columns],
            multimask_output=False,
        )[0]
        return logits[0, :, 0]

    @cached_property
    def _model(self) -> Any:
        from transformers import SamModel  # slow to import, and the cache often has every mask

        sam = SamModel.from_pretrained(self._name)
        for layer in sam.vision_encoder.layers:
            layer.attn.get_rel_pos = _relative_positions
        return sam


def _relative_positions(queries: int, keys: int, table: Tensor) -> Tensor:
    """Looks up each offset. The library would stretch the table, as if the input were resized."""
    return table[torch.arange(queries)[:, None] - torch.arange(keys) + len(table) // 2]


def _crop(corners: Array, frame: Size) -> tuple[float, Array, Size]:
    """The scale and the shift that bring all boxes into a few windows, and the size of those."""
    heights = corners[:, 1, 1] - corners[:, 0, 1]
    start = np.maximum((corners[:, 0] - MARGIN * heights[:, None]).min(0), 0)
    end = np.minimum((corners[:, 1] + MARGIN * heights[:, None]).max(0), frame)
    extent = np.maximum(end - start, 1)
    scale = min(TYPICAL_BOX_PX / np.median(heights), *(MOST_WINDOWS * WINDOW_PX / extent))
    # A second row of windows doubles the cost, so it must bring a much sharper view.
    if (one_row := WINDOW_PX / extent[1]) > 0.6 * scale:
        scale = min(scale, one_row)
    size = np.ceil(extent * scale / WINDOW_PX - 1e-6).astype(int) * WINDOW_PX
    return float(scale), (size - (start + end) * scale) / 2, Size(*size.tolist())
