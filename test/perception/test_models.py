"""The bundled model's accuracy on real frames that it was not trained on."""

import pytest

from ldu_perception.classes import CAMVID_GROUPS
from ldu_perception.datasets import open_dataset
from ldu_perception.evaluation.scoring import score_dataset


@pytest.mark.parametrize(("dataset", "floor"), [("camvid", 0.63), ("kitti_semantics", 0.55)])
def test_segmentation(perceiver, real_data, dataset, floor):
    scores = score_dataset(perceiver, open_dataset(real_data / dataset), groups=CAMVID_GROUPS)
    assert scores.headlines()["miou"] > floor


def test_depth(perceiver, real_data):
    assert score_dataset(perceiver, open_dataset(real_data / "kitti_depth")).depth["abs_rel"] < 0.15
