"""The model card's figures, on each backend that `auto` can choose on a CPU."""

import pytest

from ldu_perception import Perceiver
from ldu_perception.common.classes import CAMVID_GROUPS
from ldu_perception.offline.datasets import open_dataset
from ldu_perception.offline.datasets.base import spread_over
from ldu_perception.offline.evaluation.scoring import score_dataset

pytestmark = pytest.mark.slow

# For each dataset, the figures of `fast` and of `accurate`.
CARD = {
    "kitti_semantics": {"miou": (0.582, 0.658)},
    "kitti_depth": {"abs_rel": (0.127, 0.109)},
    "road_obstacle": {"ap": (0.846, 0.930), "object_recall": (0.556, 0.833)},
    "road_anomaly": {"ap": (0.836, 0.917)},
}
TOLERANCES = {"miou": 0.01, "abs_rel": 0.005, "ap": 0.015, "object_recall": 0.06}


@pytest.fixture(
    scope="module", params=["onnxruntime", pytest.param("openvino", marks=pytest.mark.openvino)]
)
def model(request, each_bundle):
    with Perceiver.load(each_bundle.folder, backend=request.param) as perceiver:
        yield perceiver


@pytest.mark.parametrize("name", CARD)
def test_the_model_cards_figures_hold(model, real_data, name):
    groups = CAMVID_GROUPS if name == "kitti_semantics" else None
    figures = score_dataset(model, open_dataset(real_data / name), groups=groups).figures()
    for figure, values in CARD[name].items():
        stated = values[model.model.name == "accurate"]
        assert figures[figure] == pytest.approx(stated, abs=TOLERANCES[figure]), figure


def test_ordinary_frames_of_other_cars_seldom_have_a_region(perceiver, real_data):
    dataset = open_dataset(real_data / "bdd100k", layout="bdd100k_boxes")
    alarms = [bool(perceiver(sample.rgb).regions) for sample in spread_over(dataset, 100)]
    assert sum(alarms) <= 0.06 * len(alarms)
