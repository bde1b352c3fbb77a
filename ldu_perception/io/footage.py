"""Frames from a picture, a folder of pictures or a video."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

from ldu_perception.arrays import Rgb
from ldu_perception.errors import LduError
from ldu_perception.io.images import IMAGE_SUFFIXES, list_images, read_rgb

DEFAULT_FPS = 10.0
logger = logging.getLogger(__name__)


class Frame(NamedTuple):
    name: str  # unique in its footage, and safe as a file name
    read: Callable[[], Rgb]  # separate, so that one damaged picture need not end the rest


@dataclass(frozen=True)
class Footage:
    frames: Iterator[Frame]
    length: int | None  # an estimate for a video, which may not even have one
    fps: float = DEFAULT_FPS
    is_video: bool = False


def open_footage(path: Path) -> Footage:
    if not path.exists():
        raise LduError(f"{path} does not exist. Give a picture, a folder of pictures or a video.")
    if path.is_dir():
        return _pictures(list_images(path), path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _pictures([path], path)
    return _video(path)


def _pictures(paths: list[Path], source: Path) -> Footage:
    if not paths:
        raise LduError(f"{source} holds no pictures ({', '.join(IMAGE_SUFFIXES)}).")
    clash = len({path.stem for path in paths}) < len(paths)
    frames = (Frame(path.name if clash else path.stem, partial(read_rgb, path)) for path in paths)
    return Footage(frames, len(paths))


def _video(path: Path) -> Footage:
    capture = cv2.VideoCapture(str(path.absolute()))
    if not capture.grab():
        raise LduError(f"{path} is damaged, or is neither a video nor a picture. Use MP4 or JPEG.")
    expected = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def frames() -> Iterator[Frame]:
        count, (found, bgr) = 0, capture.retrieve()
        while found:
            yield Frame(f"{count:06}", partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB))
            count, (found, bgr) = count + 1, capture.read()
        if count < 0.95 * expected:
            logger.warning("%s ends after %d of %d frames: it is cut off.", path, count, expected)

    fps = capture.get(cv2.CAP_PROP_FPS)
    return Footage(frames(), expected or None, fps if fps > 0 else DEFAULT_FPS, is_video=True)
