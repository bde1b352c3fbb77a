"""Where the teachers' outputs are kept on disk."""

import hashlib
from pathlib import Path

from ldu_perception.common.arrays import Rgb
from ldu_perception.common.cache import cache_folder


def cache_path(about: bytes, rgb: Rgb, suffix: str) -> Path:
    """The file for one frame's output. `about` is all but the pixels that the output depends on."""
    key = hashlib.sha256(about + rgb.tobytes()).hexdigest()
    return cache_folder("teacher") / f"{key[:32]}{suffix}"
