"""What a study gives a method, and how it tests one."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from ldu_training.data.batches import Batch
from ldu_training.methods import METHODS, Method, Network
from ldu_training.methods.truth import Truth
from ldu_training.recipe import AnyRecipe


class Study(ABC):
    """Its data is fixed. Each recipe that it is then given chooses a method and a seed."""

    @abstractmethod
    def network(self, recipe: Any) -> Network: ...

    @abstractmethod
    def batch(self, seed: int, number: int) -> Batch: ...

    @abstractmethod
    def lesson(self, batch: Batch) -> tuple[Any, Truth]: ...

    @abstractmethod
    def _figures(self, method: Method, device: torch.device) -> dict[str, float]: ...

    @abstractmethod
    def _one_input(self, device: torch.device) -> Any: ...

    def new_method(self, recipe: AnyRecipe) -> Method:
        assert recipe.method
        method = METHODS[recipe.method.name](self.network(recipe), recipe.method)
        return method.to(memory_format=torch.channels_last)

    @torch.no_grad()
    def test(self, method: Method) -> dict[str, float]:
        device = next(method.parameters()).device
        torch.manual_seed(0)
        example = self._one_input(device)
        with FlopCounterMode(display=False) as counter:
            method.eval()(example)
        return self._figures(method, device) | {"gflop": counter.get_total_flops() / 1e9}
