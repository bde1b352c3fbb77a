"""What the alert catches and how often it is wrong, on real pictures.

python benchmarks/alerts.py DATA_FOLDER [MODEL]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torchmetrics.functional.classification import binary_auroc, binary_average_precision

from ldu_perception import Monitor, Perceiver
from ldu_perception.io.footage import open_footage
from ldu_perception.io.images import list_images, read_map, read_rgb
from ldu_perception.regions import find_regions

ANOMALY_ID = 2
ORDINARY = {"camvid/test": False, "kitti_drive/image": True, "highway/highway.mp4": True}


def road_anomaly(perceiver, folder):
    scores, truths, caught = [], [], 0
    for path in list_images(folder):
        result = perceiver(read_rgb(path)).resized_to_input()
        truth = read_map(path.with_suffix(".labels") / "labels_semantic.png") == ANOMALY_ID
        on_object = np.where(truth, result.ood_score, 0)
        caught += bool(find_regions(on_object, perceiver.ood_threshold, result.input_size))
        scores.append(torch.tensor(result.ood_score[::2, ::2]).flatten())
        truths.append(torch.tensor(truth[::2, ::2]).flatten().long())
    pixels = torch.cat(scores), torch.cat(truths)
    print(
        f"RoadAnomaly: AP {binary_average_precision(*pixels):.3f}, "
        f"AUROC {binary_auroc(*pixels):.3f}, a region on the object in {caught} of {len(scores)}"
    )


def main(data, model="fast"):
    perceiver = Perceiver.load(model)
    road_anomaly(perceiver, Path(data) / "road_anomaly/frames")
    for name, is_drive in ORDINARY.items():
        monitor, frames = Monitor(debounce=is_drive), open_footage(Path(data) / name).frames
        levels = Counter(monitor.update(perceiver(frame.read())).level.name for frame in frames)
        print(f"{name}, {'debounced' if is_drive else 'frame by frame'}: {dict(levels)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
