"""A camera's frames from a ROS 1 or ROS 2 bag, with no ROS."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from ldu_perception.arrays import Rgb
from ldu_perception.errors import LduError
from ldu_perception.io import messages
from ldu_perception.io.encodings import decode_camera


class BagCamera:
    def __init__(self, path: Path, topic: str | None) -> None:
        self._path = path
        # By content too, since a ROS 2 bag's folder may also be named .bag.
        self._is_ros1 = path.suffix.lower() == ".bag" and path.is_file()
        with self._reader() as reader:
            cameras = {
                name: info.msgcount
                for name, info in reader.topics.items()
                if info.msgtype in messages.CAMERA_TYPES and info.msgcount
            }
            self.duration_s: float = reader.duration / 1e9
        if not cameras:
            raise LduError(f"{path} has no Image or CompressedImage messages. Record the camera.")
        chosen = [name for name in cameras if topic is None or name.strip("/") == topic.strip("/")]
        if len(chosen) != 1:
            raise LduError(f"The cameras in {path} are {', '.join(cameras)}. Give one as --topic.")
        self.topic, self.length = chosen[0], cameras[chosen[0]]

    def frames(self) -> Iterator[tuple[float, Callable[[], Rgb]]]:
        """Each frame's seconds since the bag's start, and a function that decodes it."""
        with self._reader() as reader:
            for connection, time_ns, data in reader.messages(reader.topics[self.topic].connections):
                time_s = (time_ns - reader.start_time) / 1e9
                yield time_s, partial(self._decode, data, connection.msgtype, time_s)

    def _decode(self, data: bytes, type_name: str, time_s: float) -> Rgb:
        try:
            return decode_camera(messages.parse(data, type_name, ros1=self._is_ros1))
        except LduError as error:
            raise LduError(f"The frame at {time_s:.1f} s of {self._path}: {error}") from error

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        try:
            with (rosbag1.Reader if self._is_ros1 else rosbag2.Reader)(self._path) as reader:
                yield reader
        except (rosbag1.ReaderError, rosbag2.ReaderError, sqlite3.Error) as error:
            raise LduError(
                f"Cannot read the bag {self._path} ({error}). If it was cut off, repair it with "
                "`mcap recover`, `ros2 bag reindex` or `rosbag reindex`."
            ) from error
