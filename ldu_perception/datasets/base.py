"""What every dataset provides, to training and evaluation alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from ldu_perception.arrays import Array, Rgb, Size
from ldu_perception.classes import IGNORED, LabelGroups
from ldu_perception.errors import LduError
from ldu_perception.io.images import list_images, read_map


@dataclass(frozen=True)
class Sample:
    """A frame with whatever truth is known about it."""

    rgb: Rgb
    labels: Array | None = None  # uint8 index into the dataset's `groups`, or IGNORED
    depth: Array | None = None  # float32 metres along Z; 0 where unknown
    focal_px: float | None = None
    horizon_row: float | None = None  # for a level camera, the principal point's


class Dataset(ABC):
    groups: LabelGroups = MappingProxyType({})
    has_depth: ClassVar[bool] = False
    terms: ClassVar[str]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> Sample: ...

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))


def spread_over(dataset: Dataset, most: int) -> Iterator[Sample]:
    """At most that many samples, evenly spaced."""
    return (dataset[index] for index in range(0, len(dataset), math.ceil(len(dataset) / most)))


class FolderDataset(Dataset):
    """Pictures in one folder, and files of the same stem in sibling folders."""

    # Relative to the dataset's root, pictures first.
    folders: ClassVar[tuple[str, ...]]
    default_split: ClassVar[str] = "val"

    def __init__(self, root: Path, split: str, classes: Sequence[str] = ()) -> None:
        """`classes` are the model's, for a layout that has none of its own."""
        pictures, *others = self.locate(root, split)
        for folder in (pictures, *others):
            if not folder.is_dir():
                raise LduError(f"{folder} is not a folder. Check the dataset's path and split.")
        self.files = [[path] for path in list_images(pictures)]
        if not self.files:
            raise LduError(f"{pictures} holds no pictures. Check the dataset's path and split.")
        for folder in others:
            by_stem = {path.stem: path for path in folder.iterdir()}
            for files in self.files:
                if files[0].stem not in by_stem:
                    raise LduError(
                        f"{files[0]} has no file of the same name in {folder}. "
                        "Add it, or remove the picture."
                    )
                files.append(by_stem[files[0].stem])

    @classmethod
    def locate(cls, root: Path, split: str) -> list[Path]:
        return [root / folder.format(split=split or ".") for folder in cls.folders]

    def __len__(self) -> int:
        return len(self.files)


def read_truth(path: Path, rgb: Rgb) -> Array:
    truth = read_map(path)
    if Size.of(truth) != Size.of(rgb):
        raise LduError(
            f"{path} is {Size.of(truth)} but its picture is {Size.of(rgb)}. Make them one size."
        )
    return truth


def read_labels(path: Path, rgb: Rgb, label_of_id: Array) -> Array:
    """Read a mask of a dataset's own ids, as indices into its groups."""
    ids = read_truth(path, rgb)
    unknown = ids[(ids >= len(label_of_id)) & (ids != IGNORED)]
    if unknown.size:
        raise LduError(
            f"{path} holds the label id {unknown[0]}; this layout has 0 to {len(label_of_id) - 1}."
        )
    table = np.full(256, IGNORED, np.uint8)
    table[: len(label_of_id)] = label_of_id
    return table[ids]
