"""Depth for training from rectified stereo pairs that have no ground truth."""

from pathlib import Path

import cv2
import numpy as np

from ldu_perception.arrays import Array, Rgb
from ldu_perception.datasets.base import FolderDataset, Sample
from ldu_perception.datasets.kitti import KITTI_TERMS
from ldu_perception.errors import LduError
from ldu_perception.io.images import read_rgb

BLOCK = 5
MIN_DISPARITY_PX = 4


class KittiStereo(FolderDataset):
    folders = ("{split}/image_2", "{split}/image_3", "{split}/calib")
    has_depth = True
    terms = KITTI_TERMS

    def __getitem__(self, index: int) -> Sample:
        left, right, calibration = self.files[index]
        rgb = read_rgb(left)
        to_left, to_right = _read_projections(calibration)
        focal_times_baseline = to_left[0, 3] - to_right[0, 3]
        disparity = match(rgb, read_rgb(right))
        depth = np.zeros_like(disparity)
        np.divide(focal_times_baseline, disparity, out=depth, where=disparity >= MIN_DISPARITY_PX)
        return Sample(rgb, depth=depth, focal_px=to_left[1, 1], horizon_row=to_left[1, 2])


def match(left: Rgb, right: Rgb) -> Array:
    """The left picture's disparity in pixels by semi-global matching; 0 where it is in doubt."""
    matcher = cv2.StereoSGBM.create(
        numDisparities=112,
        blockSize=BLOCK,
        P1=24 * BLOCK**2,
        P2=96 * BLOCK**2,
        disp12MaxDiff=1,
        preFilterCap=63,
        uniquenessRatio=12,
        speckleWindowSize=200,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    disparity = matcher.compute(left, right).astype(np.float32) / 16
    # Blank sky has nothing to match, and takes on the disparity of whatever stands before it.
    grey = cv2.cvtColor(left, cv2.COLOR_RGB2GRAY)
    texture = cv2.blur(np.abs(cv2.Sobel(grey, cv2.CV_32F, 1, 0)), (BLOCK, BLOCK))
    disparity[(texture < 5) | (left.max(axis=2) > 250) | (disparity < 0)] = 0
    return disparity


def _read_projections(path: Path) -> list[Array]:
    lines = path.read_text("utf-8-sig").splitlines()
    rows = {name: rest for name, _, rest in (line.partition(":") for line in lines)}
    try:
        return [np.array(rows[name].split(), float).reshape(3, 4) for name in ("P2", "P3")]
    except (KeyError, ValueError) as error:
        raise LduError(f"{path} needs the lines 'P2:' and 'P3:', each with 12 numbers.") from error
