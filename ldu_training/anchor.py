"""Keeps a fine-tuned encoder near what it knew before."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from ldu_training.networks.encoder import Encoder

STAGES = 2


class Anchor:
    """Pretraining knows animals and stones. Streets alone would wipe that out, and the alert too.

    It is no torch module, so that checkpoints leave it out.
    """

    def __init__(self, pretrained: Encoder) -> None:
        self._encoder = deepcopy(pretrained).eval().requires_grad_(False)
        self._encoder.to(memory_format=torch.channels_last)

    def drift(self, pixels: Tensor, encoded: Sequence[Tensor]) -> Tensor:
        """The mean cosine distance of the last stages from their pretrained selves."""
        with torch.no_grad():
            before = self._encoder.to(pixels.device)(pixels)
        pairs = list(zip(encoded, before, strict=True))[-STAGES:]
        cosines = [functional.cosine_similarity(now.float(), then.float()) for now, then in pairs]
        return 1 - torch.stack([cosine.mean() for cosine in cosines]).mean()
