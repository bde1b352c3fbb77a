"""ROS messages as CDR bytes, made and read with no ROS.

rclpy holds the GIL while it converts a large message, so the node hands it bytes.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ldu_perception.arrays import Array, Size
from ldu_perception.classes import SemanticClass
from ldu_perception.errors import LduError
from ldu_perception.io.encodings import encoding_of
from ldu_perception.io.images import encode
from ldu_perception.lens import Lens
from ldu_perception.monitor import Alert, Level
from ldu_perception.regions import Region

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
MARKERS = "visualization_msgs/msg/MarkerArray"
TF = "tf2_msgs/msg/TFMessage"
STRING = "std_msgs/msg/String"
CAMERA_TYPES = (IMAGE, COMPRESSED_IMAGE)
ALERT_NAME = "ldu: ood_alert"

# These messages are the same in every distribution since.
STORE = get_typestore(Stores.ROS2_HUMBLE)


def parse(data: bytes, type_name: str, *, ros1: bool = False) -> Any:
    try:
        if ros1:
            message = _ros1_store().deserialize_ros1(data, type_name)
            if type_name == CAMERA_INFO:
                message.d, message.k, message.r, message.p = (
                    message.D,
                    message.K,
                    message.R,
                    message.P,
                )
            return message
        return STORE.deserialize_cdr(data, type_name)
    except (SerdeError, ValueError) as error:
        raise LduError(f"A message is not a valid {type_name}: {error}") from error


def ros1_to_cdr(data: bytes, type_name: str) -> bytes:
    return bytes(STORE.ros1_to_cdr(data, type_name))


def header(stamp_ns: int, frame_id: str) -> Any:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    stamp = new("builtin_interfaces/msg/Time", sec=seconds, nanosec=nanoseconds)
    return new("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def stamp_ns(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def image(header: Any, picture: Array, encoding: str | None = None) -> bytes:
    return cdr(
        IMAGE,
        header=header,
        height=picture.shape[0],
        width=picture.shape[1],
        encoding=encoding or encoding_of(picture),
        is_bigendian=0,
        step=picture[0].nbytes,
        data=picture.ravel().view(np.uint8),
    )


def jpeg(header: Any, rgb: Array) -> bytes:
    data = encode(rgb, ".jpg").ravel()
    return cdr(COMPRESSED_IMAGE, header=header, format="rgb8; jpeg compressed bgr8", data=data)


def camera_info(header: Any, size: Size, lens: Lens | None) -> bytes:
    """With no lens the matrices are zero, which is how ROS marks an uncalibrated camera."""
    lens = Lens(size, np.zeros((3, 4))) if lens is None else lens.resized(size)
    whole = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return cdr(
        CAMERA_INFO,
        header=header,
        height=size.height,
        width=size.width,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=lens.k.ravel(),
        r=np.eye(3).ravel(),
        p=lens.p.ravel(),
        binning_x=0,
        binning_y=0,
        roi=new("sensor_msgs/msg/RegionOfInterest", **whole),
    )


def labels(classes: Sequence[SemanticClass]) -> bytes:
    rows = [{"id": index, **entry._asdict()} for index, entry in enumerate(classes)]
    return cdr(STRING, data=json.dumps(rows))


def alert(header: Any, alert: Alert) -> bytes:
    return diagnostics(header, ALERT_NAME, alert, alert.details())


def diagnostics(header: Any, name: str, alert: Alert, values: Mapping[str, Any]) -> bytes:
    """One status, with the alert's level and message. Values other than text are JSON."""
    pairs = [
        new(
            "diagnostic_msgs/msg/KeyValue",
            key=key,
            value=value if isinstance(value, str) else json.dumps(value),
        )
        for key, value in values.items()
    ]
    status = new(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=int(alert.level),
        name=name,
        message=alert.message,
        hardware_id=header.frame_id,
        values=pairs,
    )
    return cdr(DIAGNOSTICS, header=header, status=[status])


def read_alert(diagnostics: Any) -> Alert:
    (status,) = diagnostics.status
    values = {pair.key: pair.value for pair in status.values}
    regions = tuple(
        Region(**{**region, "box": tuple(region["box"])})
        for region in json.loads(values["regions"])
    )
    score = json.loads(values["score"])
    return Alert(Level(status.level), values["reason"], status.message, score, regions)


@cache
def _ros1_store() -> Any:
    return get_typestore(Stores.ROS1_NOETIC)


def new(type_name: str, **fields: Any) -> Any:
    return STORE.types[type_name](**fields)


def cdr(type_name: str, **fields: Any) -> bytes:
    return bytes(STORE.serialize_cdr(new(type_name, **fields), type_name))
