"""Trains one method of a study."""

from pathlib import Path
from typing import Any

import lightning
import torch
from torch import Tensor
from torch.utils import data

from ldu_training.data.batches import Batch
from ldu_training.methods import Method
from ldu_training.recipe import AnyRecipe
from ldu_training.studies.base import Study
from ldu_training.trainer import RecipeModule, fit


class MethodModule(RecipeModule):
    network: Method

    def __init__(self, recipe: AnyRecipe, study: Study) -> None:
        super().__init__(recipe, study.new_method(recipe), _Seeded(study, recipe.seed))
        self._study = study

    def training_step(self, batch: Batch) -> Tensor:
        loss = self.network.loss(*self._study.lesson(batch))
        self.log("loss/total", loss, prog_bar=True)
        return loss

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        """Before the last checkpoint is written, so that it holds what `finish` fits."""
        if self.current_epoch + 1 == self.recipe.schedule.epochs:
            batches: Any = map(
                self.batches.__getitem__, range(self.recipe.schedule.steps_per_epoch)
            )
            on_device = (self.transfer_batch_to_device(each, self.device, 0) for each in batches)
            self.network.eval().finish(map(self._study.lesson, on_device))


class _Seeded(data.Dataset[Batch]):
    def __init__(self, study: Study, seed: int) -> None:
        self._study, self._seed = study, seed

    def __getitem__(self, number: int) -> Batch:
        return self._study.batch(self._seed, number)


def fit_method(study: Study, recipe: AnyRecipe, run_folder: Path) -> Method:
    """A finished run is only read."""
    lightning.seed_everything(recipe.seed, verbose=False)
    module = MethodModule(recipe, study)
    trainer = fit(module, run_folder)
    return module.network.to(trainer.strategy.root_device).eval()
