"""How far each confidence is from the share of pixels that are right, in ten bins (ECE).

python benchmarks/confidence.py DATASET [MODEL]
"""

import sys
from pathlib import Path

import numpy as np

from ldu_perception import Perceiver
from ldu_perception.classes import IGNORED, membership
from ldu_perception.datasets import open_dataset
from ldu_perception.evaluation.metrics import DELTA, MAX_DEPTH_M

BINS = 10


def outcomes(perceiver, dataset, sample):
    """Each scored pixel's confidence, and whether it was right."""
    result = perceiver(sample.rgb, focal_px=sample.focal_px).resized_to_input()
    if sample.labels is not None:
        known = sample.labels != IGNORED
        allowed = membership(dataset.groups, perceiver.classes)
        return result.confidence[known], allowed[sample.labels[known], result.semantic[known]]
    known = (sample.depth > 0) & (sample.depth <= MAX_DEPTH_M)
    log_errors = abs(np.log(result.depth[known] / sample.depth[known]))
    return result.depth_confidence[known], log_errors < np.log(DELTA)


def main(folder, model="fast"):
    perceiver, dataset = Perceiver.load(model), open_dataset(Path(folder))
    gaps, pixels = np.zeros(BINS), 0
    for sample in dataset:
        confidence, right = outcomes(perceiver, dataset, sample)
        gaps += np.histogram(confidence, BINS, (0, 1), weights=confidence.astype(float) - right)[0]
        pixels += len(right)
    print(f"ECE {abs(gaps).sum() / pixels:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
