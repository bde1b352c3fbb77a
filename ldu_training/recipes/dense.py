"""The recipe of a segmentation or depth network. docs/training.md describes every key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from ldu_perception.common.classes import CITYSCAPES
from ldu_perception.model.bundle import Classes, Shapes
from ldu_perception.offline.datasets import LAYOUTS
from ldu_training.recipes.sections import (
    INFERENCE_KEYS,
    BaseRecipe,
    MethodSpec,
    Prototypes,
    Section,
)

DETAIL_LEVELS = 4
# As `start_from` or `teacher.bundle`, this stands for the exported model of the stage before.
PREVIOUS_STAGE = "previous_stage"

# The keys that may change when a run is resumed. They do not affect what it learns.
MACHINE_SETTINGS: dict[str, Any] = {
    "trainer": True,
    "method": INFERENCE_KEYS,
    "paste": {"archive", "cutouts"},
    "data": {
        "test": True,
        "workers": True,
        "keep_in_memory": True,
        "train": {"__all__": {"path"}},
        "validation": {"__all__": {"path"}},
    },
}


class EncoderSpec(Section):
    name: str
    stages: Annotated[list[int], Field(min_length=2)] = [1, 2, 3, 4]
    pretrained: bool = True
    frozen: bool = False
    frozen_stages: NonNegativeInt = 0
    cached_batches: NonNegativeInt = 0
    from_hub: bool = False
    anchor: NonNegativeFloat = 0.0
    detail: tuple[PositiveInt, PositiveInt] | None = None


class SemanticsSpec(Section):
    prototypes: Prototypes = 32
    prior_weight: NonNegativeFloat = 0.0
    lovasz_weight: NonNegativeFloat = 0.0


class DepthSpec(Section):
    prototypes: Prototypes = 16
    channels: list[PositiveInt] = [16, 32, 64, 64]
    max_m: PositiveFloat = 80.0
    loss: Literal["log_l1", "silog"] = "log_l1"
    weight: PositiveFloat = 2.0
    scale_spread: NonNegativeFloat = 0.0
    alone: bool = False


class TeacherSpec(Section):
    name: str = ""
    bundle: str = ""
    masks: str = ""
    shapes: Shapes | None = None
    min_confidence: Annotated[float, Field(ge=0, lt=1)] = 0.7
    channels: Annotated[int, Field(ge=2)] = 64
    weight: PositiveFloat = 1.0


class PasteSpec(Section):
    familiar: list[str] = []
    unknown_share: Annotated[float, Field(ge=0, le=1)] = 0.4
    large_share: Annotated[float, Field(ge=0, le=1)] = 0.13
    cone_share: Annotated[float, Field(ge=0, le=1)] = 0.0
    cutouts: str = ""
    cutout_classes: dict[str, str | None] = {}
    archive: str = ""
    folders: list[str] = ["*"]
    terms: str = ""


class NoveltySpec(Section):
    prototypes: PositiveInt = 384
    capacity: PositiveInt = 512
    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.05
    min_region: Annotated[float, Field(gt=0, lt=0.5)] = 0.001
    min_hazard: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    new_places: bool = False
    frames: PositiveInt = 200
    channels: Annotated[list[PositiveInt], Field(min_length=2)] = [32, 48]
    distance_weight: PositiveFloat = 4.0
    weight: NonNegativeFloat = 0.0
    batches: PositiveInt = 150
    steps: Annotated[int, Field(ge=20)] = 600


def _known_layout(name: str) -> str:
    if name not in (names := [*LAYOUTS, "kitti_stereo", "generated"]):
        raise ValueError(f"choose from {', '.join(names)}")
    return name


class DatasetSpec(Section):
    layout: Annotated[str, AfterValidator(_known_layout)]
    path: str = ""
    split: str = ""
    focal_px: PositiveFloat | None = None
    weight: PositiveFloat = 1.0
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.6)
    height: PositiveInt | None = None
    place: str = ""
    teacher: bool = True
    repeat_threshold: Annotated[float, Field(ge=0, le=1)] = 0.0
    ordinary: bool = True

    def zoom_for(self, frame_height: int) -> tuple[float, float]:
        """The range of scales for a frame of that height."""
        scale = self.height / frame_height if self.height else 1
        return scale * self.zoom[0], scale * self.zoom[1]


class DataSpec(Section):
    train: Annotated[list[DatasetSpec], Field(min_length=1)]
    validation: Annotated[list[DatasetSpec], Field(min_length=1)]
    test: list[DatasetSpec] = []
    crops: Shapes
    batch_size: Annotated[int, Field(ge=2)] = 8
    workers: NonNegativeInt = 0
    keep_in_memory: bool = False


class Recipe(BaseRecipe):
    """What to train, on which data, and for how long."""

    architecture: Literal["light", "deeplabv3plus", "pspnet", "bts"] = "light"
    method: MethodSpec | None = None
    start_from: str = ""
    classes: Classes = list(CITYSCAPES)
    shapes: Shapes
    encoder: EncoderSpec
    decoder_channels: list[PositiveInt] = [32, 64, 96, 128]
    semantics: SemanticsSpec | None = SemanticsSpec()
    depth: DepthSpec | None = DepthSpec()
    teacher: TeacherSpec | None = None
    paste: PasteSpec | None = None
    novelty: NoveltySpec = NoveltySpec()
    data: DataSpec

    @model_validator(mode="after")
    def _parts_agree(self) -> "Recipe":
        stages = DETAIL_LEVELS if self.encoder.detail else len(self.encoder.stages)
        if not self.is_light:
            if len(self.decoder_channels) != 1 or self.encoder.detail or self.teacher:
                raise ValueError(
                    f"{self.architecture} takes one width in decoder_channels, and no teacher or "
                    "encoder.detail"
                )
            if self.architecture == "bts" and self.decoder_channels[0] < 16:
                raise ValueError("bts needs decoder_channels of at least [16]")
        elif len(self.decoder_channels) != stages or (
            self.depth and not self.method and len(self.depth.channels) != stages
        ):
            raise ValueError(
                f"decoder_channels and depth.channels need {stages} entries, one per encoder stage"
            )
        if not (self.semantics or self.depth):
            raise ValueError("semantics and depth are both null; keep one")
        if self.depth and self.depth.alone and not self.start_from:
            raise ValueError("depth.alone needs start_from, the model whose depth it replaces")
        if self.teacher and self.teacher.masks and not self.teacher.bundle:
            raise ValueError("teacher.masks needs teacher.bundle, which labels all else")
        if self.encoder.cached_batches and not self.encoder.frozen:
            raise ValueError("encoder.cached_batches needs encoder.frozen: true")
        if self.encoder.from_hub and not (self.encoder.frozen and self.encoder.pretrained):
            raise ValueError("encoder.from_hub needs a frozen, pretrained encoder")
        if self.encoder.anchor and (self.encoder.frozen or not self.encoder.pretrained):
            raise ValueError("encoder.anchor needs a pretrained encoder that is not frozen")
        if len(self.novelty.channels) > stages:
            raise ValueError(f"novelty.channels takes at most {stages} entries, one per stage")
        if self.encoder.frozen_stages > len(self.encoder.stages):
            raise ValueError("encoder.frozen_stages must not exceed the number of encoder.stages")
        if self.paste:
            pasted = {*self.paste.familiar, *filter(None, self.paste.cutout_classes.values())}
            if undefined := pasted - set(self.class_names):
                raise ValueError(f"paste names '{min(undefined)}', which is not a class")
        elif self.novelty.weight:
            raise ValueError("novelty.weight needs a `paste` section, to make unknown objects")
        if self.novelty.prototypes > self.novelty.capacity:
            raise ValueError("novelty.prototypes must not exceed novelty.capacity")
        if not any(spec.ordinary for spec in self.data.validation):
            raise ValueError("data.validation needs an ordinary dataset, to set the threshold")
        return self

    @model_validator(mode="after")
    def _method_fits(self) -> "Recipe":
        if self.method:
            if self.semantics and self.depth:
                raise ValueError("a method has one task: set `semantics: null` or `depth: null`")
            if self.start_from or self.teacher or self.encoder.anchor:
                raise ValueError("a method takes no start_from, teacher or encoder.anchor")
            self.method.check_fits(self.task, len(self.classes))
        return self

    @property
    def task(self) -> str:
        """The task of a recipe that has only one head."""
        return "depth" if self.depth else "segmentation"

    @property
    def is_light(self) -> bool:
        return self.architecture == "light"

    @property
    def depth_channels(self) -> list[int]:
        """The depth decoder's widths. A `method` may leave them to be the main decoder's."""
        if self.depth and len(self.depth.channels) == len(self.decoder_channels):
            return self.depth.channels
        return self.decoder_channels

    @property
    def imitates_features(self) -> bool:
        """Whether the novelty features are trained to imitate those of a larger encoder."""
        return bool(self.teacher and self.teacher.name)

    @property
    def names_previous_stage(self) -> bool:
        return PREVIOUS_STAGE in (self.start_from, self.teacher and self.teacher.bundle)

    def with_previous_stage(self, bundle: Path) -> "Recipe":
        """The same recipe, with that bundle wherever it names `previous_stage`."""
        changes: dict[str, Any] = {}
        if self.start_from == PREVIOUS_STAGE:
            changes["start_from"] = str(bundle)
        if self.teacher and self.teacher.bundle == PREVIOUS_STAGE:
            changes["teacher"] = self.teacher.model_copy(update={"bundle": str(bundle)})
        return self.model_copy(update=changes)

    def learning_settings(self) -> dict[str, Any]:
        """The keys that decide what is learned."""
        return self.model_dump(exclude=MACHINE_SETTINGS)

    @property
    def class_names(self) -> list[str]:
        return [name for name, _ in self.classes]
