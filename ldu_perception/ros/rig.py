"""A real node in a process of its own, with a camera for it and a listener, all on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ldu_perception.arrays import Rgb
from ldu_perception.errors import LduError
from ldu_perception.io import messages
from ldu_perception.io.topics import ALERT_TOPIC, FRAME_TOPICS
from ldu_perception.lens import Lens
from ldu_perception.ros.dds import isolate_dds, make_room_for_images
from ldu_perception.ros.types import message_class

NODE_COMMAND = (sys.executable, "-m", "ldu_perception.ros")
FRAME_ID = "camera_optical"
TOPIC_TYPES = {**FRAME_TOPICS, ALERT_TOPIC: messages.DIAGNOSTICS}


class Rig:
    """`received` holds each topic's parsed messages, oldest first."""

    def __init__(
        self, process: subprocess.Popen[bytes], node: Any, topics: Sequence[str], reliable: bool
    ) -> None:
        self.process, self.node = process, node
        self.received: dict[str, list[Any]] = defaultdict(list)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=2, reliability=policy)
        self.camera = node.create_publisher(message_class(messages.IMAGE), "image", qos)
        self._info = node.create_publisher(message_class(messages.CAMERA_INFO), "camera_info", qos)
        for topic in topics:
            kind, keep = message_class(TOPIC_TYPES[topic]), partial(self._keep, topic)
            node.create_subscription(kind, f"ldu/{topic}", keep, 10, raw=True)

    def send(self, stamp_ns: int, rgb: Rgb, lens: Lens | None = None) -> None:
        header = messages.header(stamp_ns, FRAME_ID)
        if lens:
            self._info.publish(messages.camera_info(header, lens.size, lens))
        self.camera.publish(messages.image(header, rgb))

    def exchange(
        self, stamp_ns: int, rgb: Rgb, lens: Lens | None, topics: Sequence[str], timeout_s: float
    ) -> dict[str, Any]:
        """Send a frame, again if need be, and return its message on each of the topics."""
        header, deadline = messages.header(stamp_ns, FRAME_ID), time.monotonic() + timeout_s

        def replies() -> dict[str, Any]:
            return {
                topic: message
                for topic in topics
                for message in self.received[topic]
                if message.header == header
            }

        self.received.clear()
        while time.monotonic() < deadline:
            # Until discovery is complete on both sides, a frame or an output can go unheard.
            self.send(stamp_ns, rgb, lens)
            if self.wait_for(lambda: len(replies()) == len(topics), 1.0):
                return replies()
        missing = ", ".join(sorted(set(topics) - replies().keys()))
        raise LduError(f"The node published no {missing} in {timeout_s:.0f} s. See its log above.")

    def wait_for(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition():
            if self.process.poll() is not None:
                raise LduError("The node has stopped. Its log above has the cause.")
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(0.05)
        return True

    def _keep(self, topic: str, data: bytes) -> None:
        self.received[topic].append(messages.parse(data, TOPIC_TYPES[topic]))


@contextmanager
def start_rig(
    parameters: Mapping[str, object],
    topics: Sequence[str],
    *,
    reliable: bool = True,
    log: IO[bytes] | None = None,
) -> Iterator[Rig]:
    isolate_dds()
    namespace = f"/rig_{os.getpid()}"
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    with ExitStack() as cleanup:
        process = subprocess.Popen([*NODE_COMMAND, *arguments], stdout=log, stderr=log)
        cleanup.callback(_stop, process)
        make_room_for_images()
        context = rclpy.Context()
        context.init(args=[], initialize_logging=False)
        cleanup.callback(context.try_shutdown)
        node = rclpy.create_node("rig", namespace=namespace, context=context, enable_rosout=False)
        cleanup.callback(node.destroy_node)
        yield Rig(process, node, topics, reliable)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
