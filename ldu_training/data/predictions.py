"""A trained bundle's outputs for training frames, computed once and kept on disk."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from safetensors.numpy import load_file, save_file

from ldu_perception.backends import Backend, open_cpu_backend
from ldu_perception.common.arrays import Array, Rgb, Size
from ldu_perception.common.cache import atomically
from ldu_perception.common.threads import Parallelism
from ldu_perception.geometry.resizing import nearest_shape, resize
from ldu_perception.model.bundle import Bundle
from ldu_training.data.teacher_cache import cache_path
from ldu_training.networks.network import CANONICAL_FOCAL_PX


class CachedPredictions:
    """Runs a bundle on whole frames. The cache's key is the bundle and the frame's pixels."""

    def __init__(self, bundle: Bundle, shapes: Sequence[Size] | None = None) -> None:
        self.bundle = bundle
        self._shapes = shapes or bundle.manifest.shapes

    def __call__(self, rgb: Rgb) -> dict[str, Array]:
        """The bundle's maps and features, with depth as if the focal length were canonical."""
        shape = nearest_shape(self._shapes, Size.of(rgb))
        about = f"{self.bundle.model_hash} {rgb.shape} {shape}"
        path = cache_path(about.encode(), rgb, ".safetensors")
        if not path.exists():
            with atomically(path) as partial:
                save_file(self._predict(rgb, shape), partial)
        return load_file(path)

    def _predict(self, rgb: Rgb, shape: Size) -> dict[str, Array]:
        outputs = self._backend.run(resize(rgb, shape), CANONICAL_FOCAL_PX)
        if "depth" in outputs:
            outputs["depth"] *= len(rgb) / shape.height
        del outputs["ood_score"]
        return {
            name: np.ascontiguousarray(values, np.uint8 if name == "semantic" else np.float16)
            for name, values in outputs.items()
        }

    @cached_property
    def _backend(self) -> Backend:
        # One thread, since this may run in each of several data loader workers.
        return open_cpu_backend("auto", self.bundle, Parallelism(1, 1), features=True)
