"""Tracks on real footage: a pasted object that comes nearer, and false alerts on ordinary drives.

python benchmarks/tracking.py DATA [MODEL [OBJECTS]]
"""

import math
import sys
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from ldu_perception import Level
from ldu_perception.common.arrays import Size
from ldu_perception.geometry.lens import Lens
from ldu_perception.geometry.mount import Mount
from ldu_perception.io import messages
from ldu_perception.io.footage import open_footage
from ldu_perception.pipeline.camera_pipeline import Pipeline, load_perceiver
from ldu_perception.pipeline.settings import Settings
from ldu_perception.simulation.obstacles import stand_on_road

# The highway's camera has no calibration. Its lane markings give the height and the horizon.
LENS = Lens.pinhole(Size(960, 540), 830)
HEIGHT_M, HORIZON_ROW = 1.23, 304
PITCH = math.atan((HORIZON_ROW - LENS.k[1, 2]) / LENS.focal_px)
MOUNT = Mount.above_road(np.array([0, math.cos(PITCH), -math.sin(PITCH)]), HEIGHT_M)
DEBRIS = range(185, 221)
CLASSES = ["dog", "suitcase", "sheep", "backpack", "teddy_bear", "chair", "bear", "cow"]
SIZE_M, SPEED_MPS, FROM_M, TO_M = 0.8, 10, 45, 5
STRIDE, FPS = 2, 25


def judged(perceiver, frames, fps, mount=None, times=None, **settings):
    """Each frame's outcome. A `mount` goes into TF. `times` gets what follows inference."""
    pipeline = Pipeline(Settings(**settings), perceiver)
    if mount:
        turn = cv2.Rodrigues(mount.rotation)[0].ravel()
        half = np.linalg.norm(turn) / 2
        pose = np.array([*mount.position, *(turn * math.sin(half) / half / 2), math.cos(half)])
        pipeline.transforms.add_pose("base_link", "camera", None, pose)
    for index, rgb in enumerate(frames):
        header = messages.header(round(index / fps * 1e9), "camera")
        prepared = replace(pipeline.read_picture(rgb), header=header)
        result, began = pipeline.perceive(prepared), time.perf_counter()
        outcome = pipeline.judge(prepared, result, index / fps)
        if times is not None and outcome.objects and outcome.free_space:
            times.append(time.perf_counter() - began)
        yield outcome


def approach(perceiver, highway, path, yaw_deg, times):
    """From how far the object is held under one id, and its position and speed errors."""
    rgba = cv2.cvtColor(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGRA2RGBA)
    turn = cv2.Rodrigues(np.array([0, 0, math.radians(yaw_deg)]))[0]
    mount = replace(MOUNT, rotation=turn @ MOUNT.rotation)
    warp = LENS.k @ mount.rotation.T @ MOUNT.rotation @ np.linalg.inv(LENS.k)
    distances = np.arange(TO_M, FROM_M, SPEED_MPS * STRIDE / FPS)[::-1]
    turned = (
        cv2.warpPerspective(rgb, warp, LENS.size, borderMode=cv2.BORDER_REFLECT)
        for rgb in highway[::STRIDE]
    )
    frames = (
        stand_on_road(rgb, rgba, (metres, 0), SIZE_M, LENS, mount)
        for metres, rgb in zip(distances, turned, strict=False)
    )
    settings = {"focal_px": LENS.focal_px, "corridor_m": 3}
    outcomes = judged(perceiver, frames, FPS / STRIDE, mount, times, **settings)
    found = [next(iter(outcome.alert.regions), None) for outcome in outcomes]
    nearest_first = zip(distances[::-1], found[::-1], strict=True)
    track_id, run = next(groupby(nearest_first, lambda pair: pair[1] and pair[1].id))
    if not track_id:
        return 0, math.nan, math.nan
    run = list(run)
    place = [math.dist(each.position_m[:2], (x, 0)) / x for x, each in run]
    speed = [abs(y.velocity_mps[0] + SPEED_MPS) for x, y in run if x < 14 and y.velocity_mps]
    return run[-1][0], np.mean(place), np.mean(speed or [math.nan])


def episodes(outcomes, ignored=()):
    warned = (x.alert.level == Level.WARN and at not in ignored for at, x in enumerate(outcomes))
    return sum(key for key, _ in groupby(warned))


def main(data, model="fast", objects=8):
    data, perceiver = Path(data), load_perceiver(Settings(model=model))
    highway = [frame.read() for frame in open_footage(data / "highway/highway.mp4").frames]
    paths = [
        max((data / "coco_objects" / name).iterdir(), key=lambda path: path.stat().st_size)
        for name in CLASSES[: int(objects)]
    ]
    times = []
    for yaw_deg in (0, 8):
        rows = [approach(perceiver, highway, path, yaw_deg, times) for path in paths]
        print(f"Turned by {yaw_deg}°, held from", ", ".join(f"{row[0]:.0f} m" for row in rows))
        print(
            "  median: {:.0f} m, position {:.1%}, speed {:.1f} m/s".format(*np.nanmedian(rows, 0))
        )
    print(f"Mount, tracking and free space with an object: {1000 * np.median(times):.1f} ms")
    drive = (frame.read() for frame in open_footage(data / "kitti_drive/image").frames)
    on_highway = episodes(judged(perceiver, highway, FPS, focal_px=LENS.focal_px), DEBRIS)
    on_drive = episodes(judged(perceiver, drive, 10, focal_px=721.5))
    print(f"False WARN episodes: {on_highway} on the highway, {on_drive} on the KITTI drive")


if __name__ == "__main__":
    main(*sys.argv[1:])
