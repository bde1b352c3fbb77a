"""Depth from other heights and pitches, with and without `camera_height_m`.

python benchmarks/mounts.py [MODEL]
"""

import sys

import cv2
import numpy as np

from ldu_perception import Perceiver
from ldu_perception.common.arrays import Size
from ldu_perception.offline.evaluation.metrics import DepthMetrics
from ldu_perception.pipeline.road_plane import RoadPlane, scaled_to_height
from ldu_perception.simulation.panels import Pinhole
from ldu_perception.simulation.street import CAMERA, Street

TALL = Pinhole(Size(720, 640), CAMERA.focal_px, (359.5, 319.5))
MOUNTS = [(0.5, 0), (0.8, 0), (1.2, 0), (1.65, 0), (2.2, 0), (3, 0), (1.2, -5), (1.2, 5), (2.2, 10)]
SEEDS = (1, 2, 3)  # streets that training has not seen
RANGE_M = 50


def pitched_view(street, travelled_m, height_m, down_deg):
    """Turning a camera is a homography of a taller, level view."""
    level = street.view(travelled_m, TALL, height_m)
    turn = cv2.Rodrigues(np.radians([-down_deg, 0, 0]))[0]
    rays = np.dstack([*np.meshgrid(*map(range, CAMERA.size)), np.ones(CAMERA.size[::-1])])
    sources = rays @ (TALL.matrix @ turn @ np.linalg.inv(CAMERA.matrix)).T
    pixels = np.float32(sources[..., :2] / sources[..., 2:])
    depth = cv2.remap(level.depth, pixels, None, cv2.INTER_NEAREST) / sources[..., 2]
    labels = cv2.remap(level.labels, pixels, None, cv2.INTER_NEAREST)
    return cv2.remap(level.rgb, pixels, None, cv2.INTER_LINEAR), depth * (depth < RANGE_M), labels


perceiver = Perceiver.load(*sys.argv[1:], scene_check=False)
streets = [Street(seed) for seed in SEEDS]
print("height  pitch  AbsRel of the road, without and with  of everything, without and with")
for height_m, down_deg in MOUNTS:
    plane = RoadPlane()
    metrics = [DepthMetrics() for _ in range(4)]
    for street in streets:
        for travelled_m in (5, 25, 45):
            rgb, depth, labels = pitched_view(street, travelled_m, height_m, down_deg)
            plain = perceiver(rgb, focal_px=CAMERA.focal_px)
            mount = plane.update(plain, CAMERA.lens)
            corrected = scaled_to_height(plain, height_m / mount.height_m)
            for index, result in enumerate((plain, corrected)):
                metrics[index].add(result.resized_to_input().depth, depth * (labels == 0))
                metrics[index + 2].add(result.resized_to_input().depth, depth)
    errors = "".join(f"{each.errors()['abs_rel']:17.2f}" for each in metrics)
    print(f"{height_m:6} {down_deg:6}{errors}")
