"""Whether each confidence means what it says (ECE), and finds the errors (AUROC, AUSE).

python benchmarks/confidence.py DATASET [MODEL]
"""

import sys
from pathlib import Path
from statistics import fmean

import numpy as np

from ldu_perception import Perceiver
from ldu_perception.classes import IGNORED, membership
from ldu_perception.datasets import open_dataset
from ldu_perception.evaluation.metrics import DELTA, MAX_DEPTH_M, garg_crop
from ldu_perception.evaluation.ranking import RankingMetrics, ause_rmse

BINS = 10


def gaps(confidence, right):
    return np.histogram(confidence, BINS, (0, 1), weights=confidence.astype(float) - right)[0]


def labels(model, dataset):
    perceiver, softmax = Perceiver.load(model), Perceiver.load(model, score="softmax")
    allowed = membership(dataset.groups, perceiver.classes)
    total, pixels, ours, plain = np.zeros(BINS), 0, RankingMetrics(), RankingMetrics()
    for sample in dataset:
        result, known = perceiver(sample.rgb).resized_to_input(), sample.labels != IGNORED
        right = allowed[sample.labels[known], result.semantic[known]]
        total, pixels = total + gaps(result.confidence[known], right), pixels + len(right)
        ours.add(1 - result.confidence[known], ~right)
        plain.add(softmax(sample.rgb).resized_to_input().ood_score[known], ~right)
    print(f"ECE {abs(total).sum() / pixels:.3f}")
    print(f"AUROC for wrong pixels {ours.figures()['auroc']:.4f}")
    print(f"The same for the softmax {plain.figures()['auroc']:.4f}")


def depth(model, dataset):
    perceiver, total, pixels, areas = Perceiver.load(model), np.zeros(BINS), 0, []
    for sample in dataset:
        result = perceiver(sample.rgb, focal_px=sample.focal_px).resized_to_input()
        maps = np.nan_to_num(result.depth, nan=MAX_DEPTH_M), result.depth_confidence, sample.depth
        known = garg_crop((sample.depth > 0) & (sample.depth <= MAX_DEPTH_M))
        metres, confidence, truth = (garg_crop(values)[known] for values in maps)
        right = abs(np.log(metres / truth)) < np.log(DELTA)
        total, pixels = total + gaps(confidence, right), pixels + len(right)
        areas.append(ause_rmse(metres - truth, confidence))
    print(f"ECE {abs(total).sum() / pixels:.3f}, AUSE-RMSE {fmean(areas):.3f}")


def main(folder, model="fast"):
    dataset = open_dataset(Path(folder))
    (labels if dataset.groups else depth)(model, dataset)


if __name__ == "__main__":
    main(*sys.argv[1:])
