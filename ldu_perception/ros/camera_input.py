"""The node's inputs: the newest frame, and the lens that it was taken through."""

import time
from threading import Condition
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image

from ldu_perception.arrays import Size
from ldu_perception.errors import LduError
from ldu_perception.lens import Lens, StatedLens


class Arrival(NamedTuple):
    data: bytes  # still serialised: a frame that is overtaken is never parsed
    time: float  # on the steady clock


class CameraInput:
    def __init__(self, node: Node, stated: StatedLens) -> None:
        self._node, self._stated = node, stated
        self._arrived = Condition()
        self._newest: Arrival | None = None
        self._info: Any = None
        self._info_topic = node.create_subscription(
            CameraInfo, "camera_info", self._on_info, qos_profile_sensor_data
        ).topic_name
        self._subscribe(ReliabilityPolicy.RELIABLE)

    def take(self, timeout_s: float) -> Arrival | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            newest, self._newest = self._newest, None
        return newest

    def lens(self, frame: Size) -> Lens:
        if stated := self._stated.pinhole_at(frame):
            return stated
        if self._info is None:
            raise LduError(f"no camera_info has arrived on {self._info_topic}")
        return Lens.from_camera_info(self._info, frame)

    def match_publishers(self) -> None:
        """Be reliable where the camera allows it: DDS loses most large best-effort frames."""
        offered = {
            publisher.qos_profile.reliability
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
        }
        best_effort = ReliabilityPolicy.BEST_EFFORT
        wanted = best_effort if best_effort in offered else ReliabilityPolicy.RELIABLE
        if offered and wanted != self._reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)

    def _subscribe(self, reliability: ReliabilityPolicy) -> None:
        self._reliability = reliability
        self._subscription = self._node.create_subscription(
            Image, "image", self._on_image, QoSProfile(depth=1, reliability=reliability), raw=True
        )
        self.topic: str = self._subscription.topic_name

    def _on_image(self, data: bytes) -> None:
        with self._arrived:
            self._newest = Arrival(data, time.monotonic())
            self._arrived.notify()

    def _on_info(self, info: Any) -> None:
        self._info = info
