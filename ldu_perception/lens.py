"""What is known of a camera's lens: from the user, or from `camera_info`."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ldu_perception.arrays import Array, Size
from ldu_perception.errors import LduError


def check_focal_length(focal_px: float | None) -> None:
    if focal_px is not None and not 0 < focal_px < math.inf:
        raise LduError(f"A focal length is a positive number of pixels, not {focal_px}.")


@dataclass(frozen=True)
class StatedLens:
    """A focal length or a field of view that the user gave, or neither."""

    focal_px: float | None = None
    hfov_deg: float | None = None

    def __post_init__(self) -> None:
        if self.focal_px is not None and self.hfov_deg is not None:
            raise LduError("Give a focal length or a field of view, not both.")
        check_focal_length(self.focal_px)
        # No car's camera sees under 2π degrees, so such a number is in radians.
        if self.hfov_deg is not None and not 2 * math.pi < self.hfov_deg < 180:
            raise LduError(f"A field of view is in degrees, from 7 to 179, not {self.hfov_deg}.")

    def __bool__(self) -> bool:
        return self.focal_px is not None or self.hfov_deg is not None

    def focal_at(self, size: Size) -> float | None:
        if self.hfov_deg is None:
            return self.focal_px
        return size.width / 2 / math.tan(math.radians(self.hfov_deg) / 2)

    def pinhole_at(self, size: Size) -> "Lens | None":
        focal_px = self.focal_at(size)
        return None if focal_px is None else Lens.pinhole(size, focal_px)


@dataclass(frozen=True)
class Lens:
    """The matrices of `sensor_msgs/CameraInfo`, for a whole picture of `size`."""

    size: Size
    k: Array
    p: Array
    rotation: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = (0, 0, 0, 0, 0)

    @classmethod
    def pinhole(cls, size: Size, focal_px: float) -> "Lens":
        cx, cy = (size.width - 1) / 2, (size.height - 1) / 2
        p = np.array([[focal_px, 0, cx, 0], [0, focal_px, cy, 0], [0, 0, 1, 0]], np.float64)
        return cls(size, p[:, :3], p)

    @classmethod
    def from_camera_info(cls, info: Any, frame: Size) -> "Lens":
        """Applies the region of interest and the binning (REP 104)."""
        k, p = np.reshape(info.k, (3, 3)), np.reshape(info.p, (3, 4))
        if not (np.isfinite(k).all() and k[0, 0] > 0 and k[1, 1] > 0):
            raise LduError("camera_info has no focal length: the camera is not calibrated")
        roi = info.roi
        window = Size(roi.width or info.width, roi.height or info.height)
        binned = Size(window.width // (info.binning_x or 1), window.height // (info.binning_y or 1))
        if binned != frame:
            raise LduError(f"camera_info is for {binned} pictures, but they are {frame}")
        crop = np.array([[1, 0, -roi.x_offset], [0, 1, -roi.y_offset], [0, 0, 1]])
        lens = cls(window, crop @ k, crop @ p, tuple(info.r), info.distortion_model, tuple(info.d))
        return lens.resized(frame)

    @property
    def focal_px(self) -> float:
        return float(self.k[1, 1])

    def resized(self, size: Size) -> "Lens":
        x, y = np.divide(size, self.size)
        # The picture's edges stay put, and they lie half a pixel outside pixel 0.
        scale = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return replace(self, size=size, k=scale @ self.k, p=scale @ self.p)
