"""Plays a bag to the node on the bag's own clock, once the node is ready.

ros2 launch ldu_perception bag.launch.py bag:=drive/ image:=/front/image_raw rviz:=true
"""

from launch.actions import ExecuteProcess, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessIO

from ldu_perception.ros import ACTIVE
from ldu_perception.ros.launching import describe, existing, is_on, perception_node, rviz

ARGUMENTS = {
    "bag": (None, "A ROS 2 bag"),
    "image": (None, "The camera's topic in it"),
    "rate": ("1.0", "How fast to play it"),
    "loop": ("false", "Play it over and over"),
    "use_sim_time": ("true", "Follow the bag's clock"),
}


def playback(given):
    options = ["--rate", given["rate"], "--delay", "2", *["--loop"] * is_on(given, "loop")]
    player = ExecuteProcess(
        cmd=["ros2", "bag", "play", str(existing(given, "bag").absolute()), *options, "--clock"],
        output="screen",
        on_exit=None if is_on(given, "rviz") else Shutdown(),
    )
    node, waiting = perception_node(given, on_exit=Shutdown()), [player]

    def play_once_active(output):
        return waiting.pop() if waiting and ACTIVE.encode() in output.text else None

    # The log, since a lifecycle event can be over before launch has discovered its topic.
    trigger = OnProcessIO(
        target_action=node, on_stdout=play_once_active, on_stderr=play_once_active
    )
    return [RegisterEventHandler(trigger), node, *rviz(given)]


def generate_launch_description():
    return describe(playback, ARGUMENTS)
