"""Runs the node on one camera.

ros2 launch ldu_perception perception.launch.py image:=/front/image_raw rviz:=true
"""

from ldu_perception.ros.launching import describe, perception_node, rviz


def generate_launch_description():
    return describe(lambda given: [perception_node(given), *rviz(given)], {})
