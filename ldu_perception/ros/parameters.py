"""The node's parameters."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ldu_perception.errors import LduError, describe_invalid
from ldu_perception.lens import StatedLens


class Parameters(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    model: str = Field(default="fast", description="A bundled model's name, or a bundle folder")
    backend: str = Field(default="auto", description="auto, onnxruntime or tensorrt")
    focal_px: float = Field(
        default=0.0, ge=0, description="Focal length in the image's pixels; 0 reads camera_info"
    )
    hfov_deg: float = Field(
        default=0.0, ge=0, description="Horizontal field of view, in place of focal_px; 0 is unset"
    )
    max_latency: float = Field(
        default=1.0, gt=0, description="Seconds from a frame's arrival until its result is STALE"
    )
    mask: str = Field(default="", description="A picture that is black on what to leave out")
    corridor_m: float = Field(
        default=0.0, ge=0, description="WARN only within a corridor this wide; 0 is the whole view"
    )
    range_m: float = Field(default=0.0, ge=0, description="WARN only this near; 0 is any distance")
    score: str = Field(default="", description="Another ood_score, such as the paper's plain ldu")

    @classmethod
    def declare(cls, node: Node) -> "Parameters":
        values = {}
        for name, field in cls.model_fields.items():
            # Dynamic, since people write 721 for 721.0. Pydantic checks the type instead.
            descriptor = ParameterDescriptor(
                description=field.description, read_only=True, dynamic_typing=True
            )
            values[name] = node.declare_parameter(name, field.default, descriptor).value
        try:
            return cls(**values)
        except ValidationError as error:
            raise LduError(f"Bad parameter {describe_invalid(error)}.") from error

    @property
    def lens(self) -> StatedLens:
        return StatedLens(self.focal_px or None, self.hfov_deg or None)
