"""The node's output topics, and each frame's messages on them."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from ldu_perception.arrays import Array, Rgb
from ldu_perception.io import messages
from ldu_perception.lens import Lens
from ldu_perception.monitor import Alert
from ldu_perception.perception import Perception
from ldu_perception.render import Painter

ALERT_TOPIC = "ood_alert"
FRAME_TOPICS = {
    "camera_info": messages.CAMERA_INFO,
    "semantic": messages.IMAGE,
    "confidence": messages.IMAGE,
    "depth": messages.IMAGE,
    "depth_confidence": messages.IMAGE,
    "ood_score": messages.IMAGE,
    "semantic_color": messages.IMAGE,
    "overlay": messages.IMAGE,
    "overlay/compressed": messages.COMPRESSED_IMAGE,
}


def frame_messages(
    painter: Painter, header: Any, rgb: Rgb, lens: Lens | None, result: Perception, alert: Alert
) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each topic that this frame has something for, with a function that makes the message."""

    @cache
    def overlay() -> Array:
        return painter.overlay(rgb, result.maps, alert, result.map_size)

    yield "camera_info", partial(messages.camera_info, header, result.map_size, lens)
    for name, values in result.maps.items():
        yield name, partial(messages.image, header, values)
    if (semantic := result.semantic) is not None:
        yield "semantic_color", lambda: messages.image(header, painter.class_colors(semantic))
    yield "overlay", lambda: messages.image(header, overlay())
    yield "overlay/compressed", lambda: messages.jpeg(header, overlay())
