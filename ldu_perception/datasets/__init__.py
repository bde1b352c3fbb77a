"""Labelled datasets, read with no torch so that evaluation runs wherever the node does."""

from collections.abc import Sequence
from pathlib import Path

from ldu_perception.datasets.base import Dataset, FolderDataset, Sample, spread_over
from ldu_perception.datasets.camvid import CamVid
from ldu_perception.datasets.kitti import KittiDepth, KittiSemantics
from ldu_perception.datasets.own import OwnLabels
from ldu_perception.errors import LduError

__all__ = ["LAYOUTS", "Dataset", "Sample", "open_dataset", "spread_over"]

LAYOUTS: dict[str, type[FolderDataset]] = {
    "camvid": CamVid,
    "kitti_semantics": KittiSemantics,
    "kitti_depth": KittiDepth,
    "folder": OwnLabels,
}


def open_dataset(root: Path, split: str | None = None, classes: Sequence[str] = ()) -> Dataset:
    """Open `root` in whichever layout its folders show. It may be one split's own folder."""
    for layout in LAYOUTS.values():
        guesses = [(root, layout.default_split), (root.parent, root.name)]
        for folder, name in guesses if split is None else [(root, split)]:
            if all(path.is_dir() for path in layout.locate(folder, name)):
                return layout(folder, name, classes)
    expected = "; ".join(
        f"{name}: {', '.join(layout.folders)}".format(split=split or layout.default_split)
        for name, layout in LAYOUTS.items()
    )
    raise LduError(f"{root} is not a dataset in a known layout. Expected the folders {expected}.")
