"""A subscription that takes the type and the quality of service of whoever publishes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ldu_perception.ros.types import message_class


class MatchingSubscription:
    """Delivers bytes, their type's name and their topic. Call `match` now and then."""

    def __init__(
        self,
        node: Node,
        name: str,
        types: Sequence[str],
        deliver: Callable[[bytes, str, str], None],
        *,
        suffixes: Sequence[str] = ("",),
        latched: bool = False,
    ) -> None:
        """It takes the first of `suffixes` with a publisher, and if `latched` what that kept."""
        self._node, self._types, self._deliver, self._latched = node, types, deliver, latched
        self._choice = (name, types[0], ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscribe()
        self.topic: str = self._subscription.topic_name
        self._topics = [self.topic + suffix for suffix in suffixes]
        self._choice = (self.topic, *self._choice[1:])
        self.publishers: list[Any] = []
        self.match()

    @property
    def best_effort(self) -> bool:
        return self._choice[2] == ReliabilityPolicy.BEST_EFFORT

    def match(self) -> None:
        """Be reliable where the publishers allow it: DDS loses most large best-effort frames."""
        found = {topic: self._node.get_publishers_info_by_topic(topic) for topic in self._topics}
        self.publishers = [publisher for each in found.values() for publisher in each]
        for topic, publishers in found.items():
            for kind in self._types:
                if offers := [each.qos_profile for each in publishers if each.topic_type == kind]:
                    choice = (topic, kind, *self._policies(offers))
                    if choice != self._choice:
                        self.close()
                        self._choice = choice
                        self._subscribe()
                    return

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _policies(self, offers: Sequence[Any]) -> tuple[Any, Any]:
        lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        kept = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        return (
            ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
            DurabilityPolicy.TRANSIENT_LOCAL
            if kept and self._latched
            else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self) -> None:
        topic, kind, reliability, durability = self._choice
        # Two, so that a frame which is overtaken is still seen and counted.
        qos = QoSProfile(depth=2, reliability=reliability, durability=durability)
        self._subscription = self._node.create_subscription(
            message_class(kind), topic, partial(self._on_message, kind), qos, raw=True
        )

    def _on_message(self, kind: str, data: bytes) -> None:
        self._deliver(data, kind, self._subscription.topic_name)
