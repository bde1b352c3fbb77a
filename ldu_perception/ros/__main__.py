"""The `ldu_node` executable."""

import signal
import sys
from threading import Event

from ldu_perception.errors import LduError
from ldu_perception.ros import require_rclpy


def main() -> None:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        require_rclpy()
        from ldu_perception.ros.node import run

        run(stop)
    except (LduError, OSError) as error:
        sys.exit(f"ldu_node: {error}")


if __name__ == "__main__":
    main()
