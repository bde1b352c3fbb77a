import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from ldu_perception import LduError, Monitor, Perceiver
from ldu_perception.backends.engine_builder import EngineBuilder
from ldu_perception.backends.graphs import fp16_graph
from ldu_perception.model.bundle import WEIGHTS, Bundle
from ldu_perception.offline.datasets import open_dataset
from ldu_perception.offline.evaluation.scoring import score_dataset
from ldu_perception.outputs.overlay import Painter
from ldu_training.export import bundle as exporting
from ldu_training.fit.checkpoint import Checkpoint
from ldu_training.fit.train import train

pytestmark = pytest.mark.slow

TRANSFORMER = "encoder={name: test_vit, pretrained: false, frozen: true, stages: [2, 5]}"


@pytest.fixture(scope="module")
def exported(ldu, trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    ldu("export", trained, "--out", folder)
    return folder


def test_weights_are_half_precision_under_their_pytorch_names(trained, exported):
    weights, stored = Checkpoint.load(trained).weights, load_file(exported / WEIGHTS)
    assert "semantics.ldu.dm.prototypes" in stored
    for name in (name for name in stored if not name.startswith("outliers.")):
        np.testing.assert_array_equal(stored[name], weights[name].half().numpy(), strict=True)


def test_the_bundle_keeps_its_accuracy_and_is_calibrated(exported, small_data):
    perceiver, dataset = (
        Perceiver.load(exported, backend="onnxruntime", scene_check=False),
        open_dataset(small_data / "kitti_depth"),
    )
    assert score_dataset(perceiver, dataset).figures()["abs_rel"] < 0.3
    right, promised = [], []
    for sample in dataset:
        result = perceiver(sample.rgb, focal_px=sample.focal_px).resized_to_input()
        known = (sample.depth > 0) & (sample.depth < 80)
        right += list(abs(np.log(result.depth[known] / sample.depth[known])) < np.log(1.25))
        promised += list(result.depth_confidence[known])
    assert np.mean(promised) == pytest.approx(np.mean(right), abs=0.04)


@pytest.mark.parametrize(
    ("overrides", "maps"),
    [
        (("encoder.detail=[8, 8]", "depth=null"), ["ood_score", "semantic", "confidence"]),
        (
            (
                "decoder_channels=[16, 16]",
                "depth={channels: [8, 8], loss: silog}",
                "semantics=null",
            ),
            ["ood_score", "depth", "depth_confidence"],
        ),
    ],
    ids=["with detail and no depth", "with no semantics"],
)
def test_transformers_export_run_and_build(recipe_with, drive, tmp_path, overrides, maps):
    run = train([recipe_with(TRANSFORMER, *overrides, "schedule.epochs=1")], tmp_path / "run")
    bundle = exporting.export(Checkpoint.load(run), tmp_path / "bundle")
    rgb = drive[0].rgb
    result = Perceiver.load(bundle.folder, backend="onnxruntime", scene_check=False)(
        rgb, focal_px=500
    )
    assert list(result.maps) == maps
    alert = Monitor().update(result)
    assert Painter(bundle.manifest).panels(rgb, result.maps, alert).shape == (720, 1280, 3)
    pytest.importorskip("tensorrt_rtx")
    assert len(EngineBuilder(None).build(fp16_graph(bundle, bundle.manifest.shapes[0]))) > 1e5


def test_a_bundle_that_differs_from_pytorch_is_not_written(trained, tmp_path, monkeypatch):
    def wrong_weights(graph, right=exporting.half_weights):
        return {name: 0.8 * values for name, values in right(graph).items()}

    monkeypatch.setattr(exporting, "half_weights", wrong_weights)
    with pytest.raises(LduError, match="differs from PyTorch"):
        exporting.export(Checkpoint.load(trained), tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_only_ordinary_frames_set_the_threshold(trained, exported, tmp_path):
    checkpoint = Checkpoint.load(trained)
    validation = [spec.model_dump() for spec in checkpoint.recipe.data.validation]
    other = validation[0] | {"split": "train", "ordinary": False}
    checkpoint = Checkpoint.load(trained, [f"data.validation={json.dumps([*validation, other])}"])
    before = Bundle.load(exported).calibration
    after = exporting.export(checkpoint, tmp_path / "bundle").calibration
    np.testing.assert_allclose(after.ood_curve, before.ood_curve, rtol=1e-4)
    assert not np.allclose(after.confidence_curve, before.confidence_curve)
    with pytest.raises(LduError, match="needs an ordinary dataset"):
        Checkpoint.load(trained, [f"data.validation={json.dumps([other])}"])


def test_the_manifest_states_the_lenses_that_training_covered(exported):
    """The frames have a focal length of 120 pixels, zoomed by 0.8 to 1.2, on an input 192 wide."""
    assert Bundle.load(exported).manifest.hfov_range_deg == pytest.approx((67.4, 90), abs=0.1)


def test_depth_alone_changes_only_the_depth(ldu, recipe_file, exported, drive, tmp_path):
    changes = [f"start_from={exported}", "depth.alone=true", "schedule.epochs=1"]
    ldu("train", recipe_file, "--out", tmp_path / "run", *(f"--set={each}" for each in changes))
    ldu("export", tmp_path / "run", "--out", tmp_path / "new")
    before, after = (
        Perceiver.load(model, backend="onnxruntime", scene_check=False)(drive[0].rgb, focal_px=700)
        for model in (exported, tmp_path / "new")
    )
    np.testing.assert_array_equal(after.semantic, before.semantic)
    np.testing.assert_array_equal(after.ood_score, before.ood_score)
    assert np.nanmean(abs(np.log(after.depth / before.depth))) > 0.01
    other = ldu(
        "export", tmp_path / "run", "--out", tmp_path / "x", "--set=start_from=fast", fails=True
    )
    assert "all but the depth branch must be" in other.stderr
