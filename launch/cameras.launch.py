"""Runs a node for each camera in a list. Other arguments hold for all, unless the list differs.

ros2 launch ldu_perception cameras.launch.py cameras:=my_cameras.yaml preset:=vehicle
"""

from ldu_perception.ros import launching
from ldu_perception.ros.camera_list import read_cameras


def nodes(given):
    keys = [*launching.WIRING, *launching.PARAMETERS]
    listed = read_cameras(launching.existing(given, "cameras"), keys)
    cameras = [{**given, **camera} for camera in listed]
    return [*map(launching.perception_node, cameras), *launching.rviz(cameras[0])]


def generate_launch_description():
    return launching.describe(nodes, {"cameras": (None, "A copy of config/cameras.yaml")})
