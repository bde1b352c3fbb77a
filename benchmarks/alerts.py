"""What the alert catches and how often it is wrong, on real pictures.

python benchmarks/alerts.py DATA_FOLDER [MODEL]
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from ldu_perception import Monitor, Perceiver
from ldu_perception.evaluation.ranking import RankingMetrics
from ldu_perception.io.footage import open_footage
from ldu_perception.io.images import list_images, read_map, read_rgb
from ldu_perception.regions import EDGE_SHARE

ANOMALY_ID = 2
SCORES = ["softmax", "max_logit", "ldu", "novelty", "learned"]
ORDINARY = ["camvid/test", "kitti_drive/image", "highway/highway.mp4"]
# The lower edges of the size classes, as shares of the view.
SIZES = [0.0002, 0.001, 0.003, 0.01]


def in_regions(result, threshold):
    boxed = np.zeros(result.ood_score.shape, bool)
    for x0, y0, x1, y1 in (region.box for region in result.regions):
        boxed[y0:y1, x0:x1] = True
    return boxed & (result.ood_score > EDGE_SHARE * threshold)


def road_anomaly(perceiver, paths):
    """An object is a connected patch of the truth, and found if regions cover a quarter of it."""
    ranking, caught, objects, found = RankingMetrics(), 0, Counter(), Counter()
    for path in paths:
        result = perceiver(read_rgb(path)).resized_to_input()
        truth = read_map(path.with_suffix(".labels") / "labels_semantic.png") == ANOMALY_ID
        ranking.add(result.ood_score, truth)
        patches = cv2.connectedComponents(truth.view(np.uint8))[1].ravel()
        areas = np.bincount(patches)[1:]
        covered = np.bincount(patches, in_regions(result, perceiver.ood_threshold).ravel())[1:]
        sizes, hits = np.searchsorted(SIZES, areas / truth.size) - 1, covered >= areas / 4
        objects.update(sizes)
        found.update(sizes[hits])
        caught += hits.any()
    figures = ", ".join(f"{name} {value:.3f}" for name, value in ranking.figures().items())
    by_size = ", ".join(f"from {at:.2%} {found[n]}/{objects[n]}" for n, at in enumerate(SIZES))
    return f"{figures}; an object found in {caught} of {len(paths)} images; {by_size}"


def ordinary(perceiver, path):
    monitor, levels, with_region = Monitor(), Counter(), 0
    for frame in open_footage(path).frames:
        result = perceiver(frame.read())
        levels[monitor.update(result).level.name] += 1
        with_region += bool(result.regions)
    return f"a region in {with_region} of {levels.total()} frames; debounced {dict(levels)}"


def main(data, model="fast"):
    paths = list_images(Path(data) / "road_anomaly/frames")
    for score in SCORES:
        print(f"{score}: {road_anomaly(Perceiver.load(model, score=score), paths)}", flush=True)
    for name in ORDINARY:
        print(f"{name}: {ordinary(Perceiver.load(model), Path(data) / name)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
