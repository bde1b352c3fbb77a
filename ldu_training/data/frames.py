"""Whole training frames, with their ground truth and a teacher's labels as scattered points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ldu_perception.common.arrays import Array, Rgb, Size
from ldu_perception.common.classes import membership
from ldu_perception.common.errors import LduError
from ldu_perception.model.bundle import FEATURES, Bundle
from ldu_perception.offline.datasets import Dataset, spread_over
from ldu_perception.offline.datasets.base import Box
from ldu_training.data.box_masks import BoxMasks
from ldu_training.data.boxes import SLENDER, worth_a_mask
from ldu_training.data.model_labels import merged_labels, model_depth, model_labels
from ldu_training.data.points import Points
from ldu_training.data.predictions import CachedPredictions
from ldu_training.data.teacher import CachedFeatures, Projection
from ldu_training.networks.network import CANONICAL_FOCAL_PX
from ldu_training.recipes import Recipe, locate_model

POINTS_PER_FRAME = 30_000
GROUND_POINTS = 600
CANDIDATE_POINTS = 150_000
# A label is drawn in proportion to its area to this power, so poles are not lost among road.
LABEL_BALANCE = 0.6
MODEL_DEPTH_SHARE = 0.3
PROJECTION_EXAMPLES = 30
CAMERA_HEIGHT_M = 1.4
HORIZON_MARGIN = 0.025  # of the frame, above the farthest ground
# Pasted objects stand on these classes, and this much more often on the first.
GROUND_ODDS = {"road": 1.0, "sidewalk": 0.3, "terrain": 0.15}


@dataclass(frozen=True)
class Frame:
    rgb: Rgb
    focal_px: float  # the canonical one, if the dataset has none
    horizon_row: float | None
    targets: dict[str, Points]  # any of `labels`, `depth` and `teacher`
    ground: Points | None  # where objects can stand, each with the pixels that a metre takes there


class Frames:
    """Loads the frames of a recipe's training datasets."""

    def __init__(self, recipe: Recipe, datasets: Sequence[Dataset]) -> None:
        self._recipe = recipe
        self._datasets = datasets
        self._kept: dict[tuple[int, int], Frame] = {}
        names = recipe.class_names
        beside_mask = ~np.isin(names, SLENDER)
        # For each dataset, the classes that each label allows: the classes, then its own labels.
        # The last row is for the pixels beside the mask of a box.
        self.allowed = [
            np.vstack([np.eye(len(names), dtype=bool), *_groups(dataset, recipe), beside_mask])
            for dataset in datasets
        ]
        self._teacher = _open_teacher(recipe)
        masks = recipe.teacher and recipe.teacher.masks
        self._box_masks = BoxMasks(masks) if masks else None
        if recipe.teacher and recipe.teacher.name:
            self._encoder = CachedFeatures(recipe.teacher.name)
            examples = (
                self._features(sample.rgb)
                for spec, dataset in zip(recipe.data.train, datasets, strict=True)
                if spec.teacher
                for sample in spread_over(dataset, PROJECTION_EXAMPLES)
            )
            self._projection = Projection(recipe.teacher.channels, examples)

    def get(self, source: int, index: int) -> Frame:
        """The frame with that index, of the dataset at position `source`."""
        frame = self._kept.get((source, index)) or self._load(source, index)
        if self._recipe.data.keep_in_memory:
            self._kept[source, index] = frame
        return frame

    def _load(self, source: int, index: int) -> Frame:
        recipe = self._recipe
        rng = np.random.default_rng(index)
        sample = self._datasets[source][index]
        boxes = self._datasets[source].boxes(index)
        taught = recipe.data.train[source].teacher
        maps = self._teacher(sample.rgb) if self._teacher and taught else {}
        targets = {}
        ground = None
        if recipe.semantics and (sample.labels is not None or "semantic" in maps):
            predicted = None
            if recipe.teacher and "semantic" in maps:
                least = recipe.teacher.min_confidence
                size = Size.of(sample.rgb)
                masks = self._masks(sample.rgb, boxes or ())
                predicted = model_labels(maps, size, boxes, recipe.class_names, least, masks)
            labels = merged_labels(sample.labels, predicted, self.allowed[source])
            candidates = _random_points(rng, labels, labels >= 0, CANDIDATE_POINTS)
            targets["labels"] = _balanced(rng, candidates)
            ground = self._ground(rng, source, candidates, len(labels))
        if recipe.depth:
            predicted = model_depth(maps, sample, boxes) if "depth" in maps else None
            parts = [
                _random_points(rng, depth, depth > 0, int(share * POINTS_PER_FRAME))
                for depth, share in ((sample.depth, 1), (predicted, MODEL_DEPTH_SHARE))
                if depth is not None
            ]
            if parts:
                positions, metres = Points.join(parts)
                targets["depth"] = Points(positions, np.minimum(metres, recipe.depth.max_m))
        if recipe.imitates_features and taught:
            grid = self._projection(self._features(sample.rgb))
            targets["teacher"] = Points.of(grid, np.arange(grid[..., 0].size))
        focal_px = sample.focal_px or CANONICAL_FOCAL_PX
        return Frame(sample.rgb, focal_px, sample.horizon_row, targets, ground)

    def _masks(self, rgb: Rgb, boxes: Sequence[Box]) -> dict[Box, Array]:
        if not self._box_masks:
            return {}
        chosen = worth_a_mask(boxes, len(rgb))
        return dict(zip(chosen, self._box_masks(rgb, chosen), strict=True))

    def _features(self, rgb: Rgb) -> Array:
        assert self._recipe.teacher
        if self._teacher:
            manifest = self._teacher.bundle.manifest
            # A bundle on the same frozen encoder has already computed them.
            if manifest.hub_weights and manifest.encoder == self._recipe.teacher.name:
                return self._teacher(rgb)[FEATURES].transpose(1, 2, 0)
        return self._encoder(rgb)

    def _ground(self, rng: Generator, source: int, labels: Points, height: int) -> Points | None:
        class_odds = np.array([GROUND_ODDS.get(name, 0) for name in self._recipe.class_names])
        label_odds = (self.allowed[source][:-1] * class_odds).max(1)
        odds = np.append(label_odds, 0)[labels.values]
        if np.count_nonzero(odds) < GROUND_POINTS:
            return None
        rows = (labels.positions[:, 1] + 1) / 2 * height
        # Flat ground that is r rows below the horizon shows the camera's height as r pixels.
        horizon = np.quantile(rows[odds > 0], 0.002) - HORIZON_MARGIN * height
        below = np.maximum(rows - horizon, HORIZON_MARGIN * height)
        # Far ground covers few pixels, but that is where an obstacle must be found.
        points = Points(labels.positions, below / CAMERA_HEIGHT_M)
        return points.pick(rng, GROUND_POINTS, odds / below**1.5)


def _groups(dataset: Dataset, recipe: Recipe) -> Sequence[Array]:
    return list(membership(dataset.groups, recipe.class_names)) if recipe.semantics else []


def _open_teacher(recipe: Recipe) -> CachedPredictions | None:
    if not (recipe.teacher and recipe.teacher.bundle):
        return None
    model = recipe.teacher.bundle
    bundle = Bundle.load(locate_model(model))
    names = [name for name, _ in bundle.manifest.classes]
    if names and recipe.semantics and names != recipe.class_names:
        raise LduError(f"'{model}' has other classes than the recipe. Remove teacher.bundle.")
    return CachedPredictions(bundle, recipe.teacher.shapes)


def _random_points(rng: Generator, grid: Array, known: Array, most: int) -> Points:
    cells = np.flatnonzero(known)
    return Points.of(grid, rng.choice(cells, most) if len(cells) > most else cells)


def _balanced(rng: Generator, labels: Points) -> Points:
    odds = np.maximum(np.bincount(labels.values), 100) ** (LABEL_BALANCE - 1)
    return labels.pick(rng, POINTS_PER_FRAME, odds[labels.values])
