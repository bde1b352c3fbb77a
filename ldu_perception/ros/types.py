"""rclpy's message classes, by the names that the ROS-free code uses."""

from importlib import import_module
from typing import Any


def message_class(type_name: str) -> Any:
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), name)
