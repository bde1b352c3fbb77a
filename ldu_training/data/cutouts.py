"""Objects to paste into training views: made-up unknown ones, and rare familiar ones.

A small network that has seen only streets maps anything at all to some part of a street, unless
it is shown things that are none. The familiar ones keep it from learning that pasted means
unknown, and bring pedestrians to datasets that have few.
"""

import math
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ldu_perception.arrays import Array, Rgb, Size
from ldu_perception.classes import membership
from ldu_perception.datasets import Dataset, spread_over
from ldu_perception.errors import LduError
from ldu_perception.io.images import IMAGE_SUFFIXES, decode_rgb
from ldu_perception.synthetic.textures import smooth_noise
from ldu_training.data.teacher import Teacher

FRAMES_PER_DATASET = 400
FAMILIAR_AREAS_PX = (150, 12_000)
UNKNOWN_SIDES_PX = (24, 170)


class Cutout(NamedTuple):
    rgb: Rgb
    mask: Array  # uint8, 255 on the object
    exposure: float  # the mean level of the picture that it came from
    feature: Array  # what the student should make of it
    allowed: Array | None = None  # the classes that it may be; None for an unknown object


def familiar_cutouts(
    datasets: Sequence[Dataset], wanted: Sequence[str], classes: Sequence[str], teacher: Teacher
) -> list[list[Cutout]]:
    """For each wanted class, the objects of that class in the labelled datasets."""
    pools: dict[str, list[Cutout]] = {name: [] for name in wanted}
    for dataset in (dataset for dataset in datasets if dataset.groups):
        allowed = membership(dataset.groups, classes)
        for sample in spread_over(dataset, FRAMES_PER_DATASET):
            features, exposure = teacher(sample.rgb), float(sample.rgb.mean())
            for name, pool in pools.items():
                for label in np.flatnonzero(allowed[:, classes.index(name)]):
                    for window, mask in _objects(np.asarray(sample.labels == label)):
                        feature = _mean_feature(features, Size.of(sample.rgb), window, mask)
                        rgb = sample.rgb[window].copy()
                        pool.append(Cutout(rgb, mask, exposure, feature, allowed[label]))
    return [pool for pool in pools.values() if pool]


def _objects(mask: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    _, patches, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for patch, (x, y, width, height, area) in enumerate(statistics[1:], 1):
        if FAMILIAR_AREAS_PX[0] <= area <= FAMILIAR_AREAS_PX[1]:
            window = np.s_[y : y + height, x : x + width]
            yield window, np.uint8(255) * (patches[window] == patch)


def _mean_feature(features: Array, frame: Size, window: tuple[slice, slice], mask: Array) -> Array:
    rows, columns = mask.nonzero()
    rows = (rows + window[0].start) * features.shape[0] // frame.height
    columns = (columns + window[1].start) * features.shape[1] // frame.width
    return np.asarray(features[rows[::7], columns[::7]].mean(0))


def read_archive(path: Path, folders: Sequence[str]) -> list[Rgb]:
    """The pictures in those folders of a tar archive."""
    pictures = []
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                wanted = any(name.parent.match(folder) for folder in folders)
                if wanted and name.suffix.lower() in IMAGE_SUFFIXES:
                    file = archive.extractfile(member)
                    assert file is not None
                    pictures.append(decode_rgb(np.frombuffer(file.read(), np.uint8), name))
    except (OSError, tarfile.TarError) as error:
        raise LduError(f"Cannot read {path} as a tar archive. Check paste.archive.") from error
    if not pictures:
        raise LduError(f"{path} has no pictures in {', '.join(folders)}. Check paste.folders.")
    return pictures


def unknown_cutout(rng: Generator, street: Rgb, photos: Sequence[Rgb], feature: Array) -> Cutout:
    """A random outline, filled with a foreign photo, a miscoloured piece of street, or noise."""
    side, stretch = math.exp(rng.uniform(*np.log(UNKNOWN_SIDES_PX))), 1.5 ** rng.uniform(-1, 1)
    size = Size(int(side * stretch), int(side / stretch))
    piece, kind = _turned_piece(rng, street, size), rng.random()
    if photos and kind < 0.55:
        photo = photos[int(rng.integers(len(photos)))]
        margin = min(photo.shape[:2]) // 10
        centre = photo[margin : len(photo) - margin, margin : photo.shape[1] - margin]
        # With borrowed detail, or blur alone would give an enlarged photo away.
        detail = rng.uniform(0.3, 1.5) * (piece - cv2.GaussianBlur(piece, (0, 0), 2))
        fill = cv2.resize(centre, size, interpolation=cv2.INTER_CUBIC) + detail
    elif kind < 0.8:
        mix = rng.normal(0.3, 0.45, (3, 3))
        fill = (piece - piece.mean()) @ mix + rng.uniform(30, 200) + rng.normal(0, 30, 3)
    else:
        patches = np.dstack([smooth_noise(rng, size, (int(rng.integers(2, 8)),)) for _ in range(3)])
        palette = rng.uniform(20, 220) + rng.normal(0, rng.uniform(10, 70), (3, 3))
        fill = palette[patches.argmax(2)]
    grain = rng.uniform(0, 0.16) * smooth_noise(rng, size, (3, int(side / 5), int(side / 2)))
    rgb = np.clip(fill * (1 + grain[..., None]), 0, 255).astype(np.uint8)
    return Cutout(rgb, _outline(rng, size), 115.0, feature)


def _turned_piece(rng: Generator, street: Rgb, size: Size) -> Array:
    at = rng.uniform(0.2, 0.8, 2) * Size.of(street)
    turn = cv2.getRotationMatrix2D(tuple(at), rng.uniform(40, 320), rng.uniform(1, 2.5))
    turn[:, 2] += np.array(size) / 2 - at
    return cv2.warpAffine(street, turn, size, borderMode=cv2.BORDER_REFLECT).astype(np.float32)


def _outline(rng: Generator, size: Size) -> Array:
    corners = int(rng.choice([3, 4, 6, 10, 16, 30]))
    angles = (np.arange(corners) + rng.uniform(0, 0.7, corners)) * 2 * np.pi / corners
    angles += rng.uniform(0, 2 * np.pi)
    reach = 1 - rng.uniform(0.05, 0.5) * rng.random(corners)
    points = reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    points = (points - points.min(0)) / np.ptp(points, axis=0) * (np.array(size) - 1)
    blank = np.zeros((size.height, size.width), np.uint8)
    return cv2.fillPoly(blank, [points.astype(np.int32)], (255,))
