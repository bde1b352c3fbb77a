"""Runs a recipe on Lightning's trainer, or carries on where a run stopped."""

import inspect
import warnings
from pathlib import Path
from typing import Any

import lightning
from lightning.pytorch.callbacks import LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ldu_perception.errors import LduError
from ldu_training.checkpoint import FILE_NAME, Checkpoint
from ldu_training.data.batches import Batches
from ldu_training.data.sources import open_sources
from ldu_training.module import LduModule
from ldu_training.recipe import Recipe
from ldu_training.start import start_from_bundle


def train(recipe: Recipe, run_folder: Path) -> Path:
    """Train into `run_folder` and return the checkpoint's path."""
    datasets = open_sources(recipe, recipe.data.train)
    validation = open_sources(recipe, recipe.data.validation)
    checkpoint = run_folder / FILE_NAME
    resume = checkpoint.exists()
    if resume:
        _check_same_run(recipe, checkpoint)
    trainer = _trainer(recipe, run_folder)
    lightning.seed_everything(recipe.seed, verbose=False)
    module = LduModule(recipe, Batches(recipe, datasets), validation, run_folder)
    if recipe.start_from and not resume:
        start_from_bundle(module.network, recipe)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Checkpoint directory .* is not empty")  # by design
        trainer.fit(module, ckpt_path=checkpoint if resume else None, weights_only=True)
    return checkpoint


def _check_same_run(recipe: Recipe, checkpoint: Path) -> None:
    before = Checkpoint.load(checkpoint).recipe.essence()
    now = recipe.essence()
    if changed := [key for key in now if now[key] != before[key]]:
        raise LduError(
            f"{checkpoint} was trained with another {', '.join(changed)}. "
            "Choose a new --out, or undo the change to resume."
        )


def _trainer(recipe: Recipe, run_folder: Path) -> lightning.Trainer:
    fixed: dict[str, Any] = {
        "max_epochs": recipe.schedule.epochs,
        "logger": TensorBoardLogger(run_folder, name="tensorboard", version=""),
        "callbacks": [
            ModelCheckpoint(
                run_folder,
                Path(FILE_NAME).stem,
                save_on_train_epoch_end=True,
                enable_version_counter=False,
            ),
            LearningRateMonitor(),
        ],
        "use_distributed_sampler": False,
    }
    options = inspect.signature(lightning.Trainer).parameters.keys() - fixed.keys()
    if unknown := recipe.trainer.keys() - options:
        raise LduError(
            f"trainer.{min(unknown)} is not an option that a recipe can give to Lightning's "
            f"Trainer. Choose from {', '.join(sorted(options))}."
        )
    defaults = {
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "log_every_n_steps": min(20, recipe.schedule.steps_per_epoch),
    }
    try:
        return lightning.Trainer(**{**defaults, **recipe.trainer, **fixed})
    except (ValueError, TypeError, MisconfigurationException) as error:
        raise LduError(f"Lightning refuses the recipe's `trainer` section: {error}") from error
