"""The node's inputs: the newest frame, and the latest calibration."""

import time
from threading import Condition
from typing import Any, NamedTuple

from rclpy.node import Node

from ldu_perception.io import messages
from ldu_perception.ros import silence
from ldu_perception.ros.statistics import Statistics
from ldu_perception.ros.subscription import MatchingSubscription


class Arrival(NamedTuple):
    data: bytes  # still serialised: a frame that is overtaken is never parsed
    type_name: str
    topic: str
    time: float  # on the steady clock


class CameraInput:
    """`take` and `info` are for the worker. The rest is for the thread that spins the node."""

    def __init__(self, node: Node, statistics: Statistics) -> None:
        self._node, self._statistics = node, statistics
        self._arrived = Condition()
        self._newest: Arrival | None = None
        self._info_data: bytes | None = None
        self._heard = False  # since a publisher appeared
        self._info = MatchingSubscription(
            node, "camera_info", [messages.CAMERA_INFO], self._on_info, latched=True
        )
        self._images = MatchingSubscription(
            node, "image", messages.CAMERA_TYPES, self._on_image, suffixes=("", "/compressed")
        )
        self.topic = self._images.topic

    def take(self, timeout_s: float) -> Arrival | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            newest, self._newest = self._newest, None
        return newest

    def info(self) -> Any:
        return self._info_data and messages.parse(self._info_data, messages.CAMERA_INFO)

    def match_publishers(self) -> None:
        self._images.match()
        self._info.match()
        self._heard &= bool(self._images.publishers)

    def why_no_frames(self) -> str:
        return silence.of_images(self._node, self._images, heard=self._heard)

    def why_no_info(self) -> str:
        return silence.of_info(self._node, self._info)

    def close(self) -> None:
        self._images.close()
        self._info.close()

    def _on_image(self, data: bytes, type_name: str, topic: str) -> None:
        self._heard = True
        with self._arrived:
            self._statistics.count_arrival(overtakes=self._newest is not None)
            self._newest = Arrival(data, type_name, topic, time.monotonic())
            self._arrived.notify()

    def _on_info(self, data: bytes, *_: str) -> None:
        self._info_data = data
