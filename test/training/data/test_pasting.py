import numpy as np
import pytest

from ldu_training.data.cutouts import Cutout, read_archive
from ldu_training.data.pasting import paste
from ldu_training.data.points import Points

RED = np.full((30, 30, 3), (255, 0, 0), np.uint8)
SOLID = np.full((30, 30), 255, np.uint8)


@pytest.mark.parametrize("allowed", [None, np.array([False, True])], ids=["unknown", "familiar"])
def test_targets_follow_what_is_now_seen(allowed):
    rgb, rng = np.full((100, 200, 3), 100, np.uint8), np.random.default_rng(1)
    grids = {
        "labels": np.tile([True, False], (100, 200, 1)),
        "depth": np.tile(np.arange(100.0)[:, None], (1, 200)),
        "teacher": np.zeros((100, 200, 2)),
        "unknown": np.zeros((100, 200), bool),
    }
    targets = {name: Points.of(grid, np.arange(20_000)) for name, grid in grids.items()}
    paste(rng, Cutout(RED, SOLID, 100, np.ones(2), allowed), rgb, targets)

    def on_object(name):
        columns, rows = ((targets[name].positions + 1) / 2 * (200, 100)).astype(int).T
        return targets[name].values[rgb[rows, columns, 1] < 20]

    foot = np.nonzero(rgb[..., 1] < 20)[0].max()
    assert np.unique(on_object("depth")) == pytest.approx([foot] if allowed is None else [], abs=2)
    assert np.unique(on_object("unknown")).tolist() == [allowed is None]
    assert np.unique(on_object("teacher")).tolist() == [1]
    assert np.unique(on_object("labels"), axis=0).tolist() == ([] if allowed is None else [[0, 1]])


def test_only_the_named_folders_of_an_archive_are_read(real_data):
    assert len(read_archive(real_data / "cifar10_subset.tar.gz", ["train/deer"])) == 1000
