"""Turns a frame's maps into a list of unknown objects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ldu_perception.common.arrays import Array, Size
from ldu_perception.common.classes import GROUND, ROAD
from ldu_perception.model.calibration import Calibration

# Only an object's least familiar part passes a strict threshold. Its box also takes in the
# connected pixels that reach this share of the threshold.
EDGE_SHARE = 0.6
# The next three are shares of the picture's height.
BONNET_HEIGHT = 0.12  # an object must reach above this strip at the bottom
ROAD_WINDOW = 0.05  # the side of the square under a pixel in which road is looked for
GROUND_WINDOW = 0.16  # the same for any ground, around a pixel of a large object
MIN_ROAD_SHARE = 0.5
MIN_GROUND_SHARE = 0.15

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Region:
    """One unknown object."""

    box: Box  # x0, y0, x1, y1 in input pixels; x1 and y1 are just outside
    score: float  # its highest `ood_score`
    distance_m: float | None  # the median depth of its pixels above the threshold, if they have any


class SizeRule(NamedTuple):
    """A connected patch counts if it is this large, and has a pixel in this place."""

    min_share: float  # of the view
    place: Array | None = None  # a boolean map; None is anywhere


class RegionFinder:
    """A model's rule for turning one frame's maps into unknown objects.

    A patch of pixels above the threshold is a region if it covers `calibration.min_region` of the
    view. A model with a `calibration.min_hazard` and a road class follows the hazard rule instead:
    such a patch must be near the ground, and one as small as `min_hazard` counts on the road.
    """

    def __init__(self, classes: Sequence[str], calibration: Calibration) -> None:
        self._min_region = calibration.min_region
        self._min_hazard = calibration.min_hazard if ROAD in classes else None
        self._is_road = _class_table(classes, (ROAD,))
        self._is_ground = _class_table(classes, GROUND)

    def find(self, maps: Mapping[str, Array], threshold: float, input_size: Size) -> list[Region]:
        """Finds the regions.

        Args:
            maps: `ood_score`, and `semantic` and `depth` if the model gives them.
            threshold: What `ood_score` must exceed.
            input_size: The frame's size, which the boxes refer to.

        Returns:
            The regions, the highest score first.
        """
        return self.find_each(maps, [threshold], input_size)[0]

    def find_each(
        self, maps: Mapping[str, Array], thresholds: Sequence[float], input_size: Size
    ) -> list[list[Region]]:
        """Does `find` for several thresholds, which is quicker than one at a time."""
        scores = maps["ood_score"]
        if scores.max() <= min(thresholds):
            return [[] for _ in thresholds]
        # Nearly all of a frame is familiar, so only the part around the rest is searched.
        reach = scores > EDGE_SHARE * min(thresholds)
        x, y, width, height = cv2.boundingRect(reach.view(np.uint8))
        part = np.s_[y : y + height, x : x + width]
        rules = [
            SizeRule(share * scores.size / (width * height), None if place is None else place[part])
            for share, place in self.rules(maps)
        ]
        depth = maps["depth"][part] if "depth" in maps else None
        to_input = partial(_input_box, corner=(x, y), map_size=Size.of(scores), size=input_size)
        return [_regions(scores[part], each, rules, depth, to_input) for each in thresholds]

    def rules(self, maps: Mapping[str, Array]) -> list[SizeRule]:
        """The ways in which a patch can count in this frame. They do not depend on the scores."""
        if self._min_hazard is None:
            return [SizeRule(self._min_region)]
        semantic = maps["semantic"]
        road = _share_nearby(cv2.LUT(semantic, self._is_road), ROAD_WINDOW, centred=False)
        ground = _share_nearby(cv2.LUT(semantic, self._is_ground), GROUND_WINDOW, centred=True)
        on_road = road > 255 * MIN_ROAD_SHARE
        # An upright object hides the road under its own top, but not the road on both sides.
        step = max(round(ROAD_WINDOW * len(road)), 1)
        on_road[:, step:-step] |= on_road[:, : -2 * step] & on_road[:, 2 * step :]
        return [
            SizeRule(self._min_hazard, on_road),
            SizeRule(self._min_region, ground > 255 * MIN_GROUND_SHARE),
        ]


def accepted_pixels(scores: Array, threshold: float, rules: Sequence[SizeRule]) -> Array | None:
    """Marks the connected patches above the threshold that satisfy a rule, or gives None."""
    above = scores > threshold
    if np.count_nonzero(above) < min(rule.min_share for rule in rules) * scores.size:
        return None
    count, labelled, statistics, _ = cv2.connectedComponentsWithStats(above.view(np.uint8))
    patches = np.asarray(labelled, np.int32)
    accepted = np.zeros(count, bool)
    for min_share, place in rules:
        fits = statistics[:, cv2.CC_STAT_AREA] >= min_share * scores.size
        if place is not None:
            fits &= np.bincount(patches[above & place], minlength=count) > 0
        accepted |= fits
    accepted[0] = False
    return np.take(accepted, patches) if accepted.any() else None


def _class_table(classes: Sequence[str], wanted: Sequence[str]) -> Array:
    table = np.zeros(256, np.uint8)
    table[: len(classes)] = [255 * (name in wanted) for name in classes]
    return table


def _share_nearby(mask: Array, window: float, *, centred: bool) -> Array:
    """The mean of a mask in a square around each pixel, or under it. It is 0 on the bonnet."""
    side = round(window * len(mask)) | 1
    anchor = (side // 2, side // 2 if centred else 0)
    share = cv2.blur(mask, (side, side), anchor=anchor, borderType=cv2.BORDER_REPLICATE)
    share[round((1 - BONNET_HEIGHT) * len(mask)) :] = 0
    return share


def _regions(
    scores: Array,
    threshold: float,
    rules: Sequence[SizeRule],
    depth: Array | None,
    to_input: Callable[[Sequence[int]], Box],
) -> list[Region]:
    accepted = accepted_pixels(scores, threshold, rules)
    if accepted is None:
        return []
    reach = scores > EDGE_SHARE * threshold
    count, patches, statistics, _ = cv2.connectedComponentsWithStats(reach.view(np.uint8))
    regions = []
    for patch in np.flatnonzero(np.bincount(patches[accepted].astype(int), minlength=count)):
        x, y, width, height, _ = statistics[patch].tolist()
        window = np.s_[y : y + height, x : x + width]
        inside = (patches[window] == patch) & accepted[window]
        distance = None if depth is None else _median_depth(depth[window][inside])
        box = to_input((x, y, x + width, y + height))
        regions.append(Region(box, float(scores[window][inside].max()), distance))
    return sorted(regions, key=lambda region: -region.score)


def _input_box(box: Sequence[int], corner: tuple[int, int], map_size: Size, size: Size) -> Box:
    """Convert a box in a part of the maps, which begins at `corner`, to the input's pixels."""
    x0, y0, x1, y1 = (
        (at + start) * (side / cells)
        for at, start, side, cells in zip(box, corner * 2, size * 2, map_size * 2, strict=True)
    )
    return (
        math.floor(x0),
        math.floor(y0),
        min(math.ceil(x1), size.width),
        min(math.ceil(y1), size.height),
    )


def _median_depth(metres: Array) -> float | None:
    known = np.sort(metres[~np.isnan(metres)])  # np.median takes several times as long
    return float(known[(known.size - 1) // 2] + known[known.size // 2]) / 2 if known.size else None
