"""The user's own pictures and label masks, in the classes of their model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ldu_perception.datasets.base import FolderDataset, Sample, read_labels
from ldu_perception.io.images import read_rgb


class OwnLabels(FolderDataset):
    folders = ("{split}/images", "{split}/labels")
    terms = "The user's own pictures and labels"

    def __init__(self, root: Path, split: str, classes: Sequence[str]) -> None:
        super().__init__(root, split, classes)
        self.groups = {name: (name,) for name in classes}

    def __getitem__(self, index: int) -> Sample:
        picture, mask = self.files[index]
        rgb = read_rgb(picture)
        return Sample(rgb, labels=read_labels(mask, rgb, np.arange(len(self.groups))))
