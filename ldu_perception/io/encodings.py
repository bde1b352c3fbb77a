"""The pixels of a `sensor_msgs/Image`, without cv_bridge, which NumPy 2 cannot import."""

from typing import Any

import cv2
import numpy as np

from ldu_perception.arrays import Array, Rgb
from ldu_perception.errors import LduError

# Bytes per pixel, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
CAMERA_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


def decode_camera(image: Any) -> Rgb:
    if image.encoding not in CAMERA_ENCODINGS:
        raise LduError(
            f"The encoding '{image.encoding}' is not supported. "
            f"Set the camera to one of {', '.join(CAMERA_ENCODINGS)}."
        )
    if min(image.width, image.height) < 2:
        raise LduError(f"A {image.width}x{image.height} image is no picture. Check the camera.")
    channels, conversion = CAMERA_ENCODINGS[image.encoding]
    pixels = _pixels(image, channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_map(image: Any) -> Array:
    """One of the node's own mono8 or 32FC1 maps."""
    dtype = np.dtype({"mono8": "u1", "32FC1": "<f4"}[image.encoding])
    return _pixels(image, dtype.itemsize).view(dtype)[..., 0]


def encoding_of(picture: Array) -> str:
    if picture.ndim == 3:
        return "rgb8"
    return "mono8" if picture.dtype == np.uint8 else "32FC1"


def _pixels(image: Any, pixel_bytes: int) -> Array:
    data, row_bytes = np.frombuffer(image.data, np.uint8), image.width * pixel_bytes
    if not (0 < row_bytes <= image.step and 0 < image.height * image.step <= data.size):
        raise LduError(
            f"A {image.width}x{image.height} {image.encoding} image cannot have a step of "
            f"{image.step} and {data.size} bytes. Check the camera's driver."
        )
    rows = data[: image.height * image.step].reshape(image.height, image.step)
    return rows[:, :row_bytes].reshape(image.height, image.width, pixel_bytes)
