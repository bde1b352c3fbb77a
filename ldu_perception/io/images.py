"""Picture files."""

import re
from pathlib import Path

import cv2
import numpy as np

from ldu_perception.arrays import Array, Rgb
from ldu_perception.errors import LduError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp")


def list_images(folder: Path) -> list[Path]:
    """The pictures in a folder, in the order of their numbers: 2.png before 10.png."""
    paths = (
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def decode(encoded: Array, flags: int, source: object) -> Array:
    picture = cv2.imdecode(encoded, flags) if encoded.size else None
    if picture is None:
        raise LduError(f"{source} is damaged or is not a picture. Use JPEG or PNG.")
    return picture


def decode_rgb(encoded: Array, source: object) -> Rgb:
    return cv2.cvtColor(decode(encoded, cv2.IMREAD_COLOR, source), cv2.COLOR_BGR2RGB)


def read_rgb(path: Path) -> Rgb:
    return decode_rgb(np.fromfile(path, np.uint8), path)


def read_map(path: Path) -> Array:
    """A one-channel picture whose values are data, such as label ids or depth."""
    values = decode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, path)
    if values.ndim != 2:
        raise LduError(f"{path} is a colour picture. Save it with one grey channel of values.")
    return values


def encode(picture: Array, suffix: str) -> Array:
    """The bytes of a file of that type, for an RGB or a one-channel picture."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, picture)[1]


def write_image(path: Path, picture: Array) -> None:
    encode(picture, path.suffix).tofile(path)
