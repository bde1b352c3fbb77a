"""Fits both confidences and the alert's threshold to the validation frames.

Training frames would not do: a network is surer of them than of anything that it will meet.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ldu_perception.common.arrays import Array
from ldu_perception.common.classes import IGNORED, membership
from ldu_perception.model.bundle import Interface
from ldu_perception.model.calibration import Calibration
from ldu_perception.offline.calibration.threshold import THRESHOLD, frames_needed, is_night
from ldu_perception.offline.datasets import Dataset, Sample
from ldu_perception.offline.evaluation.metrics import DELTA
from ldu_perception.pipeline.regions import RegionFinder
from ldu_training.data.points import Points
from ldu_training.export.prototypes import TrainingStatistics, place_of
from ldu_training.export.running import run_over
from ldu_training.export.threshold import ScoreCalibrator
from ldu_training.fit.backend import unfitted
from ldu_training.fit.targets import sample_at
from ldu_training.networks.inference import (
    DEFAULT_SCORE,
    InferenceGraph,
    cues,
    logistic,
    ood_scores,
)
from ldu_training.networks.network import CANONICAL_FOCAL_PX, LduNetwork, Outputs
from ldu_training.recipes import DatasetSpec, Recipe

FRAMES_PER_DATASET = 400
POINTS_PER_FRAME = 2000
# The weights of log depth and of `g_unc`. A free fit would trust far pixels more, although the
# same relative error is many more metres there.
DEPTH_CUE_WEIGHTS = (0.5, 1.0)
logger = logging.getLogger("ldu_perception")


class Calibrator:
    """Fits a graph's `Calibration`."""

    def __init__(
        self,
        graph: InferenceGraph,
        recipe: Recipe,
        interface: Interface,
        statistics: TrainingStatistics,
    ) -> None:
        self._graph = graph
        self._recipe = recipe
        self._interface = interface
        self._statistics = statistics
        self._rng = np.random.default_rng(recipe.seed)

    @torch.no_grad()
    def fit(self, validation: Sequence[Dataset]) -> Calibration:
        """Runs the network over the recipe's validation datasets."""
        graph = self._graph
        recipe = self._recipe
        spec = recipe.novelty
        calibration = replace(
            unfitted(self._interface),
            prototypes=self._statistics.prototypes().numpy(),
            min_region=spec.min_region,
            min_hazard=spec.min_hazard,
        )
        finder = RegionFinder([name for name, _ in self._interface.classes], calibration)
        weights = ood_scores(spec.distance_weight, semantics=bool(recipe.semantics))
        scores = {name: ScoreCalibrator(each) for name, each in weights.items()}
        labels = []
        depths = []
        frames = 0
        for source, dataset in zip(recipe.data.validation, validation, strict=True):
            prototype_sets = self._prototype_sets(source)
            for sample, outputs, scale in run_over(
                graph.network, recipe, dataset, FRAMES_PER_DATASET
            ):
                head_cues = cues(outputs)
                labels += self._label_outcomes(dataset, sample, outputs, head_cues.semantics)
                depths += _depth_outcomes(self._rng, recipe, sample, scale, head_cues.depth)
                if not source.ordinary:
                    continue
                semantic = graph.labels(outputs)
                maps = {} if semantic is None else {"semantic": semantic[0, 0].byte().numpy()}
                rules = finder.rules(maps)
                for prototypes in prototype_sets:
                    ood_cues = graph.enlarged(
                        torch.cat(graph.ood_cues(outputs, head_cues, prototypes), 1)
                    )
                    for score in scores.values():
                        score.add(ood_cues[0].numpy(), rules, dark=is_night(sample.rgb))
                frames += 1
        curves = {name: score.curve(spec.false_alarms) for name, score in scores.items()}
        if labels:
            calibration = replace(calibration, confidence_curve=fit_logistic(labels))
        if depths:
            calibration = replace(calibration, depth_confidence_curve=_depth_curve(depths))
        threshold = THRESHOLD if frames >= frames_needed(spec.false_alarms) else None
        return replace(
            calibration, ood_curve=curves[DEFAULT_SCORE], ood_threshold=threshold, scores=curves
        )

    def _prototype_sets(self, source: DatasetSpec) -> list[Tensor]:
        """All prototypes and, for `new_places`, also those that do not know the dataset's place."""
        sets = [self._statistics.prototypes()]
        if self._recipe.novelty.new_places:
            place = place_of(source)
            if {place_of(spec) for spec in self._recipe.data.train} == {place}:
                logger.warning(
                    "novelty.new_places has no effect, since all training data is from %s. List "
                    "each place as a dataset of its own.",
                    place,
                )
            sets.append(self._statistics.prototypes(without=place))
        return sets

    def _label_outcomes(
        self, dataset: Dataset, sample: Sample, outputs: Outputs, maps: list[Tensor]
    ) -> list[tuple[Tensor, Array]]:
        if outputs.semantics is None or sample.labels is None:
            return []
        points = _points(self._rng, sample.labels, sample.labels != IGNORED)
        predicted = _at([outputs.semantics.prediction], points).argmax(1).numpy()
        right = membership(dataset.groups, self._recipe.class_names)[points.values, predicted]
        return [(_at(maps, points), right)]


def fit_depth_curve(network: LduNetwork, recipe: Recipe, validation: Sequence[Dataset]) -> Array:
    """Fits only the curve of `depth_confidence`, on datasets that have depth."""
    rng = np.random.default_rng(recipe.seed)
    outcomes = []
    for dataset in validation:
        for sample, outputs, scale in run_over(network, recipe, dataset, FRAMES_PER_DATASET):
            outcomes += _depth_outcomes(rng, recipe, sample, scale, cues(outputs).depth)
    return _depth_curve(outcomes)


def _depth_outcomes(
    rng: np.random.Generator, recipe: Recipe, sample: Sample, scale: float, maps: list[Tensor]
) -> list[tuple[Tensor, Array]]:
    spec = recipe.depth
    if not spec or sample.depth is None or sample.focal_px is None:
        return []
    points = _points(rng, sample.depth, (sample.depth > 0) & (sample.depth <= spec.max_m))
    values = _at(maps, points)
    metres = values[:, 0].exp().numpy() * sample.focal_px * scale / CANONICAL_FOCAL_PX
    errors = np.log(metres.clip(max=spec.max_m) / points.values)
    # On a mount that the validation data lacks, the whole scale is off as well.
    errors += rng.normal(0, spec.scale_spread, errors.shape)
    return [(values, abs(errors) < math.log(DELTA))]


def _points(rng: np.random.Generator, truth: Array, known: Array) -> Points:
    return Points.of(truth, np.flatnonzero(known)).pick(rng, POINTS_PER_FRAME)


def _at(maps: list[Tensor], points: Points) -> Tensor:
    return sample_at(torch.cat(maps, 1), torch.from_numpy(points.positions)[None])[0]


def _depth_curve(outcomes: Sequence[tuple[Tensor, Array]]) -> Array:
    combined = [
        (values @ torch.tensor(DEPTH_CUE_WEIGHTS)[:, None], right) for values, right in outcomes
    ]
    slope, bias = fit_logistic(combined)
    return np.append(slope * np.array(DEPTH_CUE_WEIGHTS), bias)


def fit_logistic(outcomes: Sequence[tuple[Tensor, Array]]) -> Array:
    """Fits the logistic curve from cues (n×k) to the probability of being right (n)."""
    values = torch.cat([cue for cue, _ in outcomes])
    right = torch.from_numpy(np.concatenate([right for _, right in outcomes])).float()
    curve = torch.zeros(values.shape[1] + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([curve], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = functional.binary_cross_entropy(logistic(values.unbind(1), curve), right)
        total = misfit + 1e-5 * curve.square().sum()  # finite even when every point is right
        total.backward()
        return total

    optimizer.step(loss)
    return curve.detach().numpy()
