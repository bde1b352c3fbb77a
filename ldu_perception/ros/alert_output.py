"""The alert topic, which is never silent: with no fresh result, it says STALE."""

import math
import time
from threading import Lock
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from ldu_perception.io import messages
from ldu_perception.io.topics import ALERT_TOPIC
from ldu_perception.monitor import Alert, Level


class AlertOutput:
    def __init__(self, node: Node, max_latency_s: float) -> None:
        self._node, self._max_latency_s = node, max_latency_s
        self._publisher = node.create_publisher(DiagnosticArray, f"~/{ALERT_TOPIC}", 10)
        self._fresh_until = -math.inf
        self._lock = Lock()  # or a STALE could overtake the result that ends it
        self.explanation = "Starting"

    def publish(self, header: Any, alert: Alert, arrived: float) -> None:
        with self._lock:
            self._fresh_until = arrived + self._max_latency_s
            if time.monotonic() > self._fresh_until:
                alert = Alert(Level.STALE, "late", "The result took longer than max_latency")
            self._publisher.publish(messages.alert(header, alert))

    def publish_if_stale(self) -> None:
        with self._lock:
            if time.monotonic() > self._fresh_until:
                now = messages.header(self._node.get_clock().now().nanoseconds, "")
                stale = Alert(Level.STALE, "no_result", self.explanation)
                self._publisher.publish(messages.alert(now, stale))
