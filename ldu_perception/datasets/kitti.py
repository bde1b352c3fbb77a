"""KITTI's semantic and depth benchmarks."""

from pathlib import Path

import numpy as np

from ldu_perception.arrays import Array
from ldu_perception.classes import CITYSCAPES_GROUPS, IGNORED
from ldu_perception.datasets.base import FolderDataset, Sample, read_labels, read_truth
from ldu_perception.errors import LduError
from ldu_perception.io.images import read_rgb

KITTI_TERMS = "KITTI (Geiger, Lenz, Stiller, Urtasun and others): CC BY-NC-SA 3.0"
# Cityscapes' labelId of each train id.
LABEL_IDS = [7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33]
LABEL_OF_ID = np.array([LABEL_IDS.index(id_) if id_ in LABEL_IDS else IGNORED for id_ in range(34)])
STEPS_PER_METRE = 256


class KittiSemantics(FolderDataset):
    folders = ("{split}/image_2", "{split}/semantic")
    groups = CITYSCAPES_GROUPS
    terms = KITTI_TERMS

    def __getitem__(self, index: int) -> Sample:
        picture, mask = self.files[index]
        rgb = read_rgb(picture)
        return Sample(rgb, labels=read_labels(mask, rgb, LABEL_OF_ID))


class KittiDepth(FolderDataset):
    folders = ("{split}/image", "{split}/groundtruth_depth", "{split}/intrinsics")
    has_depth = True
    terms = KITTI_TERMS

    def __getitem__(self, index: int) -> Sample:
        picture, depth, intrinsics = self.files[index]
        rgb = read_rgb(picture)
        steps = read_truth(depth, rgb)
        if steps.dtype != np.uint16:
            raise LduError(f"{depth} is {steps.dtype}. Save depth as 16-bit PNG, metres × 256.")
        metres = steps.astype(np.float32) / STEPS_PER_METRE
        _, fy, cy = _read_camera_matrix(intrinsics)[1]
        return Sample(rgb, depth=metres, focal_px=fy, horizon_row=cy)


def _read_camera_matrix(path: Path) -> Array:
    try:
        return np.loadtxt(path, encoding="utf-8-sig").reshape(3, 3)
    except ValueError as error:
        raise LduError(
            f"{path} is not a camera matrix ({error}). Write its nine numbers, with spaces between."
        ) from error
