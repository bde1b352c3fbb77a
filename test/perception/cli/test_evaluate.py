import json

from ldu_perception.datasets import open_dataset
from ldu_perception.evaluation.scoring import score_dataset


def test_json_holds_the_scores(ldu, perceiver, small_data):
    dataset = small_data / "kitti_depth"
    printed = json.loads(ldu("evaluate", dataset, "--json", "--backend", "onnxruntime").stdout)
    assert printed["frames"] == 6
    assert printed["abs_rel"] == score_dataset(perceiver, open_dataset(dataset)).depth["abs_rel"]


def test_the_table_names_camvids_groups(ldu, small_data):
    table = ldu("evaluate", small_data / "kitti_semantics", "--groups", "camvid").stdout
    assert {"miou", "pavement"} <= set(table.split())
