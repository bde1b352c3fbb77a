"""Fits a trained network's calibration: novelty prototypes, confidences and the alert's threshold.

Prototypes come from the training frames. All else comes from the validation frames, since a
network is surer of what it was trained on than of anything it will meet.
"""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ldu_perception.arrays import Array, Size
from ldu_perception.bundle import Calibration, Interface
from ldu_perception.camera import nearest_shape, resize
from ldu_perception.classes import IGNORED, membership
from ldu_perception.datasets import Dataset, Sample, spread_over
from ldu_perception.evaluation.metrics import DELTA
from ldu_perception.progress import progress
from ldu_perception.regions import find_regions
from ldu_training.data.points import Points
from ldu_training.data.teacher import UNKNOWN_CHANNEL
from ldu_training.graph import InferenceGraph, cues, logistic
from ldu_training.networks.encoder import as_channels_first
from ldu_training.networks.network import CANONICAL_FOCAL_PX, Outputs
from ldu_training.objective import sample_at
from ldu_training.recipe import Recipe

FRAMES_PER_DATASET = 200
CELLS_PER_FRAME = 300
POINTS_PER_FRAME = 2000
# `ood_score` is 0.5 at the alert's threshold, and this at a typical familiar pixel.
FAMILIAR_SCORE = 0.02


class Calibrator:
    def __init__(self, graph: InferenceGraph, recipe: Recipe, interface: Interface) -> None:
        self._graph, self._recipe, self._interface = graph, recipe, interface
        self._rng = np.random.default_rng(recipe.seed)

    def fit(self, train: Sequence[Dataset], validation: Sequence[Dataset]) -> Calibration:
        prototypes = self._prototypes(train)
        labels, depths, peaks, typical = [], [], [], []
        for dataset in validation:
            for sample, outputs, scale in self._run(dataset):
                label_cues, depth_cues = cues(outputs)
                labels += self._label_outcomes(dataset, sample, outputs, label_cues)
                depths += self._depth_outcomes(sample, scale, depth_cues)
                distances = self._graph.distance_map(outputs.features, prototypes)[0, 0].numpy()
                peaks.append(highest_region(distances))
                typical.append(float(np.median(distances)))
        threshold = conformal_quantile(peaks, self._recipe.novelty.false_alarms)
        slope = math.log(1 / FAMILIAR_SCORE - 1) / max(threshold - float(np.median(typical)), 0.01)
        neutral = Calibration.neutral(self._interface)
        return Calibration(
            prototypes=prototypes.numpy(),
            ood_curve=np.array([slope, -slope * threshold]),
            confidence_curve=fit_logistic(labels) if labels else neutral.confidence_curve,
            depth_confidence_curve=fit_logistic(depths)
            if depths
            else neutral.depth_confidence_curve,
            ood_threshold=0.5,
        )

    def _run(self, dataset: Dataset) -> Iterator[tuple[Sample, Outputs, float]]:
        """Frames from all over the dataset, with their outputs and vertical scale."""
        samples = spread_over(dataset, FRAMES_PER_DATASET)
        for sample in progress(samples, f"Calibrating on {type(dataset).__name__}"):
            shape = nearest_shape(self._recipe.shapes, Size.of(sample.rgb))
            pixels = as_channels_first(torch.tensor(resize(sample.rgb, shape))[None])
            with torch.no_grad():
                outputs = self._graph.network(pixels)
            yield sample, outputs, shape.height / sample.rgb.shape[0]

    def _prototypes(self, datasets: Sequence[Dataset]) -> Tensor:
        chosen = []
        for dataset in datasets:
            for _, outputs, _ in self._run(dataset):
                cells = outputs.features[0].flatten(1).T
                chosen.append(cells[self._rng.permutation(len(cells))[:CELLS_PER_FRAME]])
        familiar = torch.cat(chosen)
        if self._recipe.teacher:
            # One prototype on the axis for unknown things would make them all familiar.
            familiar[:, UNKNOWN_CHANNEL] = 0
        unit = functional.normalize(familiar).numpy()
        return functional.normalize(
            torch.from_numpy(k_means(unit, self._recipe.novelty.prototypes))
        )

    def _label_outcomes(
        self, dataset: Dataset, sample: Sample, outputs: Outputs, maps: Tensor | None
    ) -> list[tuple[Tensor, Array]]:
        if maps is None or outputs.semantics is None or sample.labels is None:
            return []
        points = self._points(sample.labels, sample.labels != IGNORED)
        predicted = _at(outputs.semantics.prediction, points).argmax(1).numpy()
        right = membership(dataset.groups, self._recipe.class_names)[points.values, predicted]
        return [(_at(maps, points), right)]

    def _depth_outcomes(
        self, sample: Sample, scale: float, maps: Tensor | None
    ) -> list[tuple[Tensor, Array]]:
        max_m = self._interface.max_depth_m
        if maps is None or sample.depth is None or sample.focal_px is None:
            return []
        points = self._points(sample.depth, (sample.depth > 0) & (sample.depth <= max_m))
        values = _at(maps, points)
        metres = values[:, 0].exp().numpy() * sample.focal_px * scale / CANONICAL_FOCAL_PX
        return [(values, abs(np.log(metres.clip(max=max_m) / points.values)) < math.log(DELTA))]

    def _points(self, truth: Array, known: Array) -> Points:
        return Points.of(truth, np.flatnonzero(known)).pick(self._rng, POINTS_PER_FRAME)


def _at(maps: Tensor, points: Points) -> Tensor:
    return sample_at(maps, torch.from_numpy(points.positions)[None])[0]


def k_means(vectors: Array, count: int) -> Array:
    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 15, 0.0)
    labels = np.zeros(len(vectors), np.int32)
    return cv2.kmeans(vectors, min(count, len(vectors)), labels, stop, 1, cv2.KMEANS_PP_CENTERS)[2]


def highest_region(scores: Array) -> float:
    """The lowest threshold at which the map has no region."""
    low, high = float(scores.min()), float(scores.max())
    for _ in range(12):
        middle = (low + high) / 2
        if find_regions(scores, middle, Size.of(scores)):
            low = middle
        else:
            high = middle
    return high


def conformal_quantile(peaks: Sequence[float], false_alarms: float) -> float:
    """What a new frame like these exceeds at most that often; with too few frames, the highest."""
    rank = math.ceil((len(peaks) + 1) * (1 - false_alarms))
    return sorted(peaks)[min(rank, len(peaks)) - 1]


def fit_logistic(outcomes: Sequence[tuple[Tensor, Array]]) -> Array:
    """The curve from cues (n×2) to the probability of being right (n)."""
    values = torch.cat([cue for cue, _ in outcomes])[..., None, None]
    right = torch.from_numpy(np.concatenate([right for _, right in outcomes])).float()
    curve = torch.zeros(values.shape[1] + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([curve], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = functional.binary_cross_entropy(logistic(values, curve).flatten(), right)
        total = misfit + 1e-5 * curve.square().sum()  # finite even when every point is right
        total.backward()
        return total

    optimizer.step(loss)
    return curve.detach().numpy()
