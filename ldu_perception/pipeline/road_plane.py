"""Fits a plane to the predicted road, and corrects depth from the camera's known height."""

import math
from collections import deque
from dataclasses import replace
from statistics import median

import numpy as np

from ldu_perception.common.arrays import Array
from ldu_perception.common.classes import GROUND, ROAD
from ldu_perception.geometry.lens import Lens
from ldu_perception.geometry.mount import Mount
from ldu_perception.pipeline.perception import Perception

STRIDE = 6
MIN_ROAD_SHARE = 0.02
MAX_TILT_DEG = 35
# A misfit is weighted by depth to this power. Otherwise the nearest road would decide the plane,
# and on an unusual mount that is where the network is most wrong.
DEPTH_POWER = 1.5
FRAMES_PER_FIT = 3
HEIGHT_FITS = 33
TILT_FITS = 5


class RoadPlane:
    """Estimates the mount from the depth of the road in recent frames."""

    def __init__(self) -> None:
        self._heights: deque[float] = deque(maxlen=HEIGHT_FITS)
        self._downs: deque[list[float]] = deque(maxlen=TILT_FITS)
        self._frames = 0
        self._mount: Mount | None = None

    def update(self, result: Perception, lens: Lens) -> Mount | None:
        """Add a frame. Returns the mount that the depth maps imply, once one has shown road."""
        self._frames += 1
        is_due = len(self._heights) < TILT_FITS or self._frames % FRAMES_PER_FIT == 0
        if is_due and (plane := _fit(result, lens)) is not None:
            self._heights.append(height_m := 1 / float(np.linalg.norm(plane)))
            self._downs.append((plane * height_m).tolist())
            down = np.array([median(values) for values in zip(*self._downs, strict=True)])
            self._mount = Mount.above_road(down / np.linalg.norm(down), median(self._heights))
        return self._mount


def _fit(result: Perception, lens: Lens) -> Array | None:
    """The road's downward normal divided by its distance, if enough road is in view."""
    if result.semantic is None or result.depth is None:
        return None
    depth = result.depth[::STRIDE, ::STRIDE]
    is_road = result.class_table([ROAD])[result.semantic[::STRIDE, ::STRIDE]] > 0
    rows, columns = np.nonzero(is_road & (depth > 0))
    if len(rows) < max(MIN_ROAD_SHARE * depth.size, 6):
        return None
    x, y = lens.resized(result.map_size).rays(columns * STRIDE, rows * STRIDE)
    # On a plane, inverse depth is linear in the ray.
    metres = depth[rows, columns]
    weights = metres**DEPTH_POWER
    rays, inverse = np.column_stack([x, y, np.ones_like(x)]) * weights[:, None], weights / metres
    plane = np.linalg.lstsq(rays, inverse, rcond=None)[0]
    misfit = abs(rays @ plane - inverse)
    flat = misfit <= 1.5 * misfit.mean()
    plane = np.linalg.lstsq(rays[flat], inverse[flat], rcond=None)[0].astype(np.float64)
    level = plane[1] > math.cos(math.radians(MAX_TILT_DEG)) * np.linalg.norm(plane)
    return plane if level else None


def scaled_to_height(result: Perception, factor: float) -> Perception:
    """Correct depth for a camera that is `factor` times as high as the depth map implies."""
    if result.depth is None or result.semantic is None:
        return result
    # What stands on the ground is placed partly by its size, which no mount changes. It is never
    # moved further away, since that is the dangerous error.
    upright = min(math.sqrt(factor), 1)
    flat = result.class_mask(GROUND) & (result.ood_score <= (result.ood_threshold or 1))
    return result.with_depth_times(np.where(flat, np.float32(factor), np.float32(upright)), upright)


def without_depth(result: Perception) -> Perception:
    """The same result with no depth and no distances."""
    regions = [replace(region, distance_m=None) for region in result.regions]
    return replace(result, depth=None, depth_confidence=None, regions=regions, faint_regions=[])
