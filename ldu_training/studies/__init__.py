"""One protocol for every method: the same network, batches and test, for each kind of task."""

from pathlib import Path

from ldu_training.classifier_recipe import ClassifierRecipe
from ldu_training.recipe import AnyRecipe
from ldu_training.studies.base import Study
from ldu_training.studies.classification import Classification
from ldu_training.studies.dense import Dense


def open_study(recipe: AnyRecipe, folder: Path) -> Study:
    """`folder` may come to hold a frozen encoder's features."""
    if isinstance(recipe, ClassifierRecipe):
        return Classification(recipe)
    return Dense(recipe, folder / "features")
