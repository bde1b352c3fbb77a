"""The one way from a picture to its maps, for the node and every command."""

from pathlib import Path

import cv2
import numpy as np

from ldu_perception.arrays import Rgb, Size
from ldu_perception.backends import Backend, open_backend
from ldu_perception.bundle import Bundle
from ldu_perception.camera import nearest_shape, resize
from ldu_perception.errors import LduError
from ldu_perception.lens import check_focal_length
from ldu_perception.perception import Perception
from ldu_perception.regions import find_regions


class Perceiver:
    """Semantics, metric depth, confidence and unknown objects, from one pass of one network."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.model = backend.interface
        self.classes = [name for name, _ in self.model.classes]
        self.ood_threshold = backend.calibration.ood_threshold

    @classmethod
    def load(cls, model: str | Path = "fast", *, backend: str = "auto") -> "Perceiver":
        """`model` is a bundled name or a bundle folder; `backend` auto, onnxruntime or tensorrt."""
        return cls(open_backend(backend, Bundle.load(model)))

    def __call__(self, rgb: Rgb, *, focal_px: float | None = None) -> Perception:
        """`rgb` is H×W×3 uint8 of any size, and `focal_px` the focal length (fy) in its pixels.

        Without a focal length there is no depth: a car that is near through a wide lens looks
        just like one that is far through a long lens.
        """
        _check_frame(rgb)
        check_focal_length(focal_px)
        input_size = Size.of(rgb)
        shape = nearest_shape(self.model.shapes, input_size)
        image = resize(rgb, shape)
        # Height in the picture is what depth is read from, so fy is the one that counts.
        maps = self.backend.run(image, (focal_px or 1) * shape.height / input_size.height)
        if not all(np.isfinite(maps[name]).all() for name in maps.keys() - {"semantic", "depth"}):
            raise LduError(
                f"The model '{self.model.name}' gave values that are not finite on "
                f"{self.backend.name}. Try another backend, or export the model again."
            )
        if focal_px is None:
            maps = {name: values for name, values in maps.items() if not name.startswith("depth")}
        ood_score, threshold = maps["ood_score"], self.ood_threshold
        return Perception(
            input_size=input_size,
            regions=find_regions(ood_score, threshold, input_size, maps.get("depth")),
            unfamiliar_share=np.count_nonzero(ood_score > threshold) / ood_score.size,
            contrast=_contrast(image),
            **maps,
        )

    def prepare(self, frame: Size) -> None:
        """Get ready for frames of that size, so that the first is as quick as the rest."""
        self.backend.prepare(nearest_shape(self.model.shapes, frame))

    def close(self) -> None:
        """Release the backend's memory. Results stay valid."""
        self.backend.close()


def _check_frame(rgb: Rgb) -> None:
    if not isinstance(rgb, np.ndarray):
        raise LduError(f"A frame is an H×W×3 uint8 NumPy array, not {type(rgb).__name__}.")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise LduError(f"A frame is H×W×3 uint8 RGB, not {rgb.dtype} of shape {rgb.shape}.")


def _contrast(image: Rgb) -> float:
    """Of a thumbnail, so that sensor noise behind a covered lens averages out."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    for _ in range(4):
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5)
    return float(grey.std())
