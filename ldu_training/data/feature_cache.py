"""A frozen encoder's features for a fixed set of batches, so that only decoders run in training."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils import data

from ldu_perception.cache import atomically
from ldu_perception.progress import progress
from ldu_training.data.batches import Batch, Batches, as_channels_first
from ldu_training.networks.encoder import Encoder


class FeatureCache(data.Dataset[Batch]):
    """Batches on disk, with `encoded_0`, `encoded_1`, … in place of `pixels`."""

    def __init__(self, folder: Path, count: int) -> None:
        self._paths = [folder / f"{number:06}.safetensors" for number in range(count)]

    @torch.no_grad()
    def fill(self, batches: Batches, encoder: Encoder) -> None:
        for number, path in enumerate(progress(self._paths, "Caching features")):
            if path.exists():
                continue
            batch = batches[number]
            pixels = as_channels_first(batch.pop("pixels")).to(encoder.mean.device)
            for stage, features in enumerate(encoder(pixels)):
                batch[f"encoded_{stage}"] = features.half().contiguous().cpu()
            with atomically(path) as partial:
                save_file(batch, partial)

    def __getitem__(self, number: int) -> Batch:
        return load_file(self._paths[number % len(self._paths)])


def cached_features(batch: Batch, stages: int) -> list[Tensor]:
    return [batch[f"encoded_{stage}"].float() for stage in range(stages)]
