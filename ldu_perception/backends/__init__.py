"""Inference backends, and the choice between them."""

import logging

from ldu_perception.backends.base import Backend
from ldu_perception.bundle import Bundle
from ldu_perception.errors import LduError

__all__ = ["BACKENDS", "Backend", "open_backend"]

BACKENDS = ("auto", "onnxruntime", "tensorrt")
logger = logging.getLogger(__name__)


def open_backend(name: str, bundle: Bundle, threads: int = 0) -> Backend:
    """Only `auto` ever takes another backend than the one named, and `reason` then says why."""
    from ldu_perception.backends.onnx_runtime import OnnxRuntimeBackend
    from ldu_perception.backends.tensor_rt import TensorRtBackend

    if name not in BACKENDS:
        raise LduError(f"There is no backend '{name}'. Choose from {', '.join(BACKENDS)}.")
    if name == "onnxruntime":
        return OnnxRuntimeBackend(bundle, threads=threads)
    if name == "tensorrt":
        return TensorRtBackend(bundle)
    backend: Backend
    try:
        backend = TensorRtBackend(bundle)
        backend.reason = f"TensorRT is installed and {backend.gpu.name} answers"
    except LduError as obstacle:
        backend = OnnxRuntimeBackend(bundle, threads=threads)
        backend.reason = str(obstacle)
    logger.info("Chose %s: %s", backend.name, backend.reason)
    return backend
