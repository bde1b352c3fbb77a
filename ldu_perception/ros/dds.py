"""DDS settings, which are read from the environment when a ROS context starts."""

import os
import random
from importlib.metadata import version
from pathlib import Path

LARGE_IMAGES_PROFILE = Path(__file__).with_name("large_images.xml")
# Kilted brought Fast DDS 3, which renamed the variable and the file.
KILTED_RCLPY = 9
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
PROFILE_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")


def make_room_for_images() -> None:
    """Keep Fast DDS from losing the images that we publish, unless the user has a profile."""
    if not any(map(os.environ.get, PROFILE_VARIABLES)) and not any(
        map(os.path.exists, PROFILE_FILES)
    ):
        newer, older = PROFILE_VARIABLES
        name = newer if int(version("rclpy").split(".")[0]) >= KILTED_RCLPY else older
        os.environ[name] = str(LARGE_IMAGES_PROFILE)


def isolate_dds() -> None:
    """Keep this process and its children away from any real vehicle's network and domain."""
    taken = os.environ.get("ROS_DOMAIN_ID")
    os.environ["ROS_DOMAIN_ID"] = random.SystemRandom().choice(
        [domain for domain in map(str, range(50, 102)) if domain != taken]
    )
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *PROFILE_VARIABLES):
        os.environ.pop(name, None)
