"""Runs the node on one camera.

ros2 launch ldu_perception perception.launch.py image:=/front/image_raw
"""

import posixpath
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

WIRING = {
    "image": ("image", "The camera's sensor_msgs/Image topic"),
    "camera_info": ("", "Its calibration; by default the image topic's sibling"),
    "namespace": ("", "The node's namespace"),
    "params_file": ("", "A copy of config/perception.yaml"),
}
# Each overrides the parameter file, but only when it is given.
PARAMETERS = {
    "model": (str, "A bundled model's name, or a bundle folder"),
    "backend": (str, "auto, onnxruntime or tensorrt"),
    "focal_px": (float, "The focal length in pixels, for a camera with no camera_info"),
    "hfov_deg": (float, "The horizontal field of view, in place of focal_px"),
    "mask": (str, "A picture that is black on what to leave out, such as the bonnet"),
    "corridor_m": (float, "WARN only within a corridor this wide"),
    "range_m": (float, "WARN only within this distance"),
    "use_sim_time": (bool, "Follow /clock"),
}


def perception_node(context):
    given = context.launch_configurations
    files = [Path(given["params_file"]).expanduser()] if given["params_file"] else []
    if files and not files[0].is_file():
        # launch_ros would only warn, and run with the defaults.
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    overrides = {
        name: ParameterValue(TextSubstitution(text=given[name]), value_type=kind)
        for name, (kind, _) in PARAMETERS.items()
        if given[name]
    }
    sibling = posixpath.join(posixpath.dirname(given["image"]), "camera_info")
    node = Node(
        package="ldu_perception",
        executable="ldu_node",
        namespace=given["namespace"] or None,
        parameters=[*files, overrides],
        remappings=[("image", given["image"]), ("camera_info", given["camera_info"] or sibling)],
        output="screen",
    )
    return [node]


def generate_launch_description():
    arguments = {**WIRING, **{name: ("", text) for name, (_, text) in PARAMETERS.items()}}
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in arguments.items()
            ),
            OpaqueFunction(function=perception_node),
        ]
    )
