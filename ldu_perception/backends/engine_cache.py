"""Engines take minutes to build, so each is built once and kept."""

import hashlib
import logging
from pathlib import Path

from filelock import FileLock

from ldu_perception.arrays import Size
from ldu_perception.backends.engine_builder import EngineBuilder
from ldu_perception.backends.graphs import fp16_graph
from ldu_perception.bundle import Bundle
from ldu_perception.cache import atomically, cache_folder

logger = logging.getLogger(__name__)


class CachedEngine:
    """Its file's name holds all that it depends on, so a stale engine is never even opened."""

    def __init__(self, builder: EngineBuilder, bundle: Bundle, shape: Size) -> None:
        self._builder, self._bundle, self._shape = builder, bundle, shape
        name = f"{bundle.model_hash}-{shape}-fp16-{builder.target}.engine"
        self.path: Path = cache_folder("engines") / name
        self._checksum = self.path.with_suffix(".sha256")

    def get(self, *, rebuild: bool = False) -> bytes:
        """Nodes that start together build once: the others wait, then read."""
        if not rebuild and (engine := self._read()):
            return engine
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            if not rebuild and (engine := self._read()):
                return engine
            logger.info("Building %s, which can take minutes", self.path)
            engine = self._builder.build(fp16_graph(self._bundle, self._shape))
            for path, content in ((self.path, engine), (self._checksum, _checksum(engine))):
                with atomically(path) as partial:
                    partial.write_bytes(content)
            return engine

    def _read(self) -> bytes | None:
        try:
            engine, checksum = self.path.read_bytes(), self._checksum.read_bytes()
        except FileNotFoundError:
            return None
        return engine if _checksum(engine) == checksum else None


def _checksum(engine: bytes) -> bytes:
    return hashlib.sha256(engine).hexdigest().encode()
