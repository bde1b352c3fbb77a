"""From a map of scores to a list of unknown objects."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ldu_perception.arrays import Array, Size

# Of the view: 43×43 pixels at 1280×720. Smaller specks are mostly false.
MIN_AREA_SHARE = 0.002


@dataclass(frozen=True)
class Region:
    box: tuple[int, int, int, int]  # x0, y0, x1, y1 in input pixels; x1 and y1 are just outside
    score: float  # its highest `ood_score`
    distance_m: float | None  # its median depth, if it has any


def find_regions(
    ood_score: Array, threshold: float, input_size: Size, depth: Array | None = None
) -> list[Region]:
    """The connected patches above the threshold, the highest score first."""
    unfamiliar = ood_score > threshold
    min_area = MIN_AREA_SHARE * ood_score.size
    if np.count_nonzero(unfamiliar) < min_area:
        return []
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(unfamiliar.view(np.uint8))
    scale_x, scale_y = np.divide(input_size, Size.of(ood_score))
    regions = []
    for patch in 1 + np.flatnonzero(statistics[1:, cv2.CC_STAT_AREA] >= min_area):
        x, y, width, height, _ = statistics[patch]
        window = np.s_[y : y + height, x : x + width]
        inside = patches[window] == patch
        box = (
            math.floor(x * scale_x),
            math.floor(y * scale_y),
            min(math.ceil((x + width) * scale_x), input_size.width),
            min(math.ceil((y + height) * scale_y), input_size.height),
        )
        distance = None if depth is None else _median_depth(depth[window][inside])
        regions.append(Region(box, float(ood_score[window][inside].max()), distance))
    return sorted(regions, key=lambda region: -region.score)


def _median_depth(metres: Array) -> float | None:
    known = metres[~np.isnan(metres)]
    return float(np.median(known)) if known.size else None
