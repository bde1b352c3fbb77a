"""A model on disk: a manifest, a graph without weights, the weights and the calibration.

The formats are JSON, ONNX and safetensors, so loading a bundle runs none of its content.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ldu_perception.arrays import Array, Size
from ldu_perception.classes import IGNORED, SemanticClass
from ldu_perception.errors import LduError, describe_invalid

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
GRAPH = "graph.onnx"
WEIGHTS = "weights.safetensors"
CALIBRATION = "calibration.safetensors"
HASHED_FILES = (GRAPH, WEIGHTS, CALIBRATION)
BUNDLED_MODELS = Path(__file__).parent / "models"

Content = TypeVar("Content")


def _positive(size: Size) -> Size:
    if min(size) <= 0:
        raise ValueError("a size is [width, height], both above 0")
    return size


Shapes = Annotated[list[Annotated[Size, AfterValidator(_positive)]], Field(min_length=1)]
Classes = Annotated[list[SemanticClass], Field(max_length=IGNORED)]


def map_names(*, semantics: bool, depth: bool) -> list[str]:
    """The maps that a network with those heads gives."""
    return [
        *(["semantic", "confidence"] if semantics else []),
        *(["depth", "depth_confidence"] if depth else []),
        "ood_score",
    ]


class Interface(BaseModel):
    """What a model takes and gives."""

    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=())

    name: str
    classes: Classes  # empty with no segmentation head
    shapes: Shapes
    max_depth_m: PositiveFloat | None  # None with no depth head
    prototype_capacity: PositiveInt
    feature_channels: PositiveInt

    @property
    def maps(self) -> list[str]:
        return map_names(semantics=bool(self.classes), depth=self.max_depth_m is not None)


class Manifest(Interface):
    format_version: int = FORMAT_VERSION
    encoder: str
    data_terms: list[str]
    sha256: dict[str, str]


@dataclass(frozen=True)
class Calibration:
    """What is fitted after training. It is data, so changing it needs no new graph or engine.

    A curve is the weights and the bias of a logistic function (see docs/bundles.md).
    """

    prototypes: Array
    ood_curve: Array
    confidence_curve: Array
    depth_confidence_curve: Array
    ood_threshold: float

    @classmethod
    def neutral(cls, interface: Interface) -> "Calibration":
        """For a network that is not fitted yet: plain softmax, plain LDU, and nothing novel."""
        return cls(
            prototypes=np.ones((1, interface.feature_channels)),
            ood_curve=np.array([0, -10]),
            confidence_curve=np.array([1, 0, 0]),
            depth_confidence_curve=np.array([0, -1, 0]),
            ood_threshold=0.5,
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Calibration":
        arrays = load(content)
        threshold = float(arrays.pop("ood_threshold"))
        return cls(**arrays, ood_threshold=threshold)

    def to_bytes(self) -> bytes:
        return save(
            {name: np.array(value, np.float32, order="C") for name, value in vars(self).items()}
        )

    def graph_inputs(self, capacity: int) -> dict[str, Array]:
        inputs = {
            name: np.ascontiguousarray(value, np.float32)
            for name, value in vars(self).items()
            if name != "ood_threshold"
        }
        # Repeats fill the graph's spare slots, and change no nearest distance.
        inputs["prototypes"] = np.resize(inputs["prototypes"], (capacity, self.prototypes.shape[1]))
        return inputs


@dataclass(frozen=True)
class Bundle:
    """Held in memory, so that what runs is what was verified, whatever happens to the folder."""

    folder: Path
    manifest: Manifest
    graph: bytes = field(repr=False)
    weights: dict[str, Array] = field(repr=False)
    calibration: Calibration

    @classmethod
    def load(cls, model: str | Path) -> "Bundle":
        """Open a bundled model by name, or a folder, and verify every file."""
        folder = _locate(model)
        manifest = _read_manifest(folder / MANIFEST)

        def read(name: str, parse: Callable[[bytes], Content]) -> Content:
            path, fix = folder / name, "Copy the bundle again, or export it again."
            if not path.is_file():
                raise LduError(f"{path} is missing. {fix}")
            content = path.read_bytes()
            if _sha256(content) != manifest.sha256.get(name):
                raise LduError(f"{path} is damaged: its hash is not the one in {MANIFEST}. {fix}")
            try:
                return parse(content)
            except (SafetensorError, KeyError, TypeError) as error:
                raise LduError(f"{path} is damaged ({error}). {fix}") from error

        calibration = read(CALIBRATION, Calibration.from_bytes)
        return cls(folder, manifest, read(GRAPH, bytes), read(WEIGHTS, load), calibration)

    @property
    def model_hash(self) -> str:
        """Identifies the graph and the weights, which are all that an engine depends on."""
        hashes = self.manifest.sha256
        return _sha256((hashes[GRAPH] + hashes[WEIGHTS]).encode())[:16]


def write_bundle(
    folder: Path, interface: Interface, files: dict[str, bytes], *, encoder: str, terms: list[str]
) -> None:
    hashes = {name: _sha256(files[name]) for name in HASHED_FILES}
    manifest = Manifest(**dict(interface), encoder=encoder, data_terms=terms, sha256=hashes)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    # A line for each key: indenting in full would give every colour channel its own.
    lines = (
        f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.model_dump().items()
    )
    (folder / MANIFEST).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _locate(model: str | Path) -> Path:
    bundled = sorted(path.parent.name for path in BUNDLED_MODELS.glob(f"*/{MANIFEST}"))
    if model in bundled:
        return BUNDLED_MODELS / model
    folder = Path(model).expanduser()
    if not (folder / MANIFEST).is_file():
        raise LduError(
            f"The model '{model}' is neither bundled ({', '.join(bundled)}) nor a folder with a "
            f"{MANIFEST}. `ldu export` makes such a folder from a checkpoint."
        )
    return folder


def _read_manifest(path: Path) -> Manifest:
    try:
        values = json.loads(path.read_bytes())
        # Before the rest, whose keys a newer format may have changed.
        if values["format_version"] > FORMAT_VERSION:
            raise LduError(
                f"{path} has bundle format {values['format_version']}; this release reads up to "
                f"{FORMAT_VERSION}. Upgrade ldu_perception."
            )
        return Manifest.model_validate(values)
    except (ValueError, KeyError, TypeError) as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else repr(error)
        raise LduError(
            f"{path} is damaged ({cause}). Copy the bundle again, or export it again."
        ) from error
