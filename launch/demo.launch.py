"""Plays the generated drive to the node, on loopback and in a DDS domain of its own.

ros2 launch ldu_perception demo.launch.py rviz:=true
"""

from launch.actions import LogInfo, SetEnvironmentVariable, UnsetEnvironmentVariable
from launch_ros.actions import Node

from ldu_perception.ros.dds import OUTWARD_VARIABLES, loopback_variables
from ldu_perception.ros.launching import PACKAGE, describe, is_on, perception_node, rviz

# The generated camera's optical frame, seen from base_link.
MOUNT = "--z 1.65 --roll -1.5708 --yaw -1.5708 --frame-id base_link --child-frame-id camera_optical"


def demo(given):
    variables = loopback_variables(given["domain_id"])
    settings = " ".join(f"{name}={value}" for name, value in variables.items())
    camera = Node(
        package=PACKAGE,
        executable="ldu_demo_camera",
        namespace=given["namespace"] or None,
        output="screen",
    )
    mount = Node(
        package="tf2_ros", executable="static_transform_publisher", arguments=MOUNT.split()
    )
    return [
        *map(UnsetEnvironmentVariable, OUTWARD_VARIABLES),
        *(SetEnvironmentVariable(name, value) for name, value in variables.items()),
        LogInfo(msg=f"To listen in from another shell: export {settings}"),
        camera,
        perception_node({**given, "image": "image", "camera_info": ""}),
        *([mount, *rviz(given)] if is_on(given, "rviz") else []),
    ]


def generate_launch_description():
    return describe(demo, {"domain_id": ("77", "The demo's ROS_DOMAIN_ID")})
