"""Runs a recipe, or carries on where a run stopped."""

import json
from pathlib import Path

import lightning

from ldu_training.checkpoint import FILE_NAME
from ldu_training.data.batches import Batches
from ldu_training.data.sources import open_sources
from ldu_training.module import LduModule
from ldu_training.recipe import AnyRecipe, Recipe
from ldu_training.start import start_from_bundle
from ldu_training.studies import open_study
from ldu_training.studies.fitting import fit_method
from ldu_training.trainer import fit

FIGURES = "figures.json"


def train(recipe: AnyRecipe, run_folder: Path) -> Path:
    """Train into `run_folder` and return the checkpoint's path. A method is tested as well."""
    checkpoint = run_folder / FILE_NAME
    if isinstance(recipe, Recipe) and not recipe.method:
        datasets = open_sources(recipe, recipe.data.train)
        validation = open_sources(recipe, recipe.data.validation)
        lightning.seed_everything(recipe.seed, verbose=False)
        module = LduModule(recipe, Batches(recipe, datasets), validation, run_folder)
        if recipe.start_from and not checkpoint.exists():
            start_from_bundle(module.network, recipe)
        fit(module, run_folder)
    else:
        study = open_study(recipe, run_folder)
        figures = study.test(fit_method(study, recipe, run_folder))
        (run_folder / FIGURES).write_text(json.dumps(figures, indent=2) + "\n")
    return checkpoint
