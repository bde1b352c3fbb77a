"""What every dataset provides, to training and evaluation alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from ldu_perception.arrays import Array, Rgb
from ldu_perception.classes import LabelGroups
from ldu_perception.datasets.labels import LabelSet


@dataclass(frozen=True)
class Sample:
    """A frame with whatever truth is known about it."""

    rgb: Rgb
    labels: Array | None = None  # uint8 index into the dataset's `groups`, or IGNORED
    depth: Array | None = None  # float32 metres along Z; 0 where unknown
    focal_px: float | None = None
    horizon_row: float | None = None  # for a level camera, the principal point's
    unknown: Array | None = None  # uint8: KNOWN, UNKNOWN or IGNORED


class Dataset(ABC):
    label_set = LabelSet([])
    has_depth = False
    terms: str

    @property
    def groups(self) -> LabelGroups:
        return self.label_set.groups

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, index: int) -> Sample: ...

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def name(self, index: int) -> str:
        return str(index)


def spread(length: int, most: int) -> range:
    """At most that many indices, evenly spaced."""
    return range(0, length, math.ceil(length / most))


def spread_over(dataset: Dataset, most: int) -> Iterator[Sample]:
    return (dataset[index] for index in spread(len(dataset), most))
