"""A batch's truth, which lets one method serve pictures and pixels, classes and depth."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor

from ldu_training.objective import coarse_cross_entropy, mean, sample_at, silog


@dataclass(frozen=True)
class Truth(ABC):
    values: Tensor  # a row for each sample: a picture, or one of a view's points
    positions: Tensor | None = None  # views × points × 2
    views: Tensor | None = None  # which of the batch those are

    def at(self, maps: Tensor) -> Tensor:
        """N×C or N×C×H×W, as a row for each sample."""
        if self.positions is None:
            return maps
        return sample_at(maps[self.views], self.positions).flatten(0, 1)

    @abstractmethod
    def errors(self, outputs: Tensor) -> Tensor:
        """Each row's loss."""

    def loss(self, outputs: Tensor) -> Tensor:
        return mean(self.errors(outputs))


class Labels(Truth):
    """`values` says which classes each sample may be."""

    def errors(self, outputs: Tensor) -> Tensor:
        return coarse_cross_entropy(outputs, self.values)


class LogDepths(Truth):
    def errors(self, outputs: Tensor) -> Tensor:
        return (outputs[:, 0] - self.values).abs()


class ScaleForgivingDepths(LogDepths):
    def loss(self, outputs: Tensor) -> Tensor:
        return silog(outputs[:, 0] - self.values)
