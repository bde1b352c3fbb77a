import json

import pytest

from ldu_perception import LduError
from ldu_training.checkpoint import Checkpoint
from ldu_training.export import export
from ldu_training.sections import METHODS_FOR
from ldu_training.studies import open_study
from ldu_training.train import FIGURES, train

TASKS = {"segmentation": "depth=null", "depth": "semantics=null"}


@pytest.mark.parametrize(("task", "name"), [(task, x) for task in TASKS for x in METHODS_FOR[task]])
def test_every_method_gives_gradients_and_figures(recipe_with, tmp_path, task, name):
    recipe = recipe_with(TASKS[task], f"method={{name: {name}, passes: 2}}")
    study = open_study(recipe, tmp_path)
    method = study.new_method(recipe)
    method.loss(*study.lesson(study.batch(0, 0))).backward()
    assert all(each.grad.isfinite().all() for each in method.parameters() if each.requires_grad)
    figures = study.test(method)
    assert figures.pop("gflop") > 0
    assert ("ause_rmse kitti_depth val" if task == "depth" else "ece camvid val") in figures


def test_a_recipe_with_a_method_is_trained_and_tested_but_not_exported(recipe_with, tmp_path):
    recipe = recipe_with("semantics=null", "method.name=single_pu", "schedule.epochs=2")
    checkpoint = train(recipe, tmp_path)
    figures = json.loads((tmp_path / FIGURES).read_text())
    assert figures["abs_rel kitti_depth val"] < 0.35
    with pytest.raises(LduError, match="for comparing"):
        export(Checkpoint.load(checkpoint), tmp_path / "bundle")


def test_cached_features_give_the_same_figures_and_stay_out_of_the_method(recipe_with, tmp_path):
    frozen = "depth=null", "method.name=plain", "encoder.frozen=true"
    recipes = recipe_with(*frozen), recipe_with(*frozen, "encoder.cached_batches=1")
    studies = [open_study(recipe, tmp_path) for recipe in recipes]
    whole, light = (study.new_method(x) for study, x in zip(studies, recipes, strict=True))
    whole.load_state_dict(light.state_dict(), strict=False)
    whole.trunk.encoder = studies[1]._frozen
    assert not any("encoder" in name for name in light.state_dict())
    ours, expected = studies[1].test(light), studies[0].test(whole)
    assert ours.pop("gflop") < expected.pop("gflop")
    assert ours == pytest.approx(expected, abs=0.003)
