"""Subscribing to another program's topic in whatever way it is offered."""

from collections.abc import Callable, Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# For a value that is published once, and holds for subscribers that come later.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Follower:
    """Follows the type and reliability that the topic's publishers offer.

    Reliable where it can be, because best effort loses bursts, and large images whole.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Iterable[type],
        receive: Callable[..., None],
        depth: int,
    ) -> None:
        self._topic = topic  # as given: rclpy remaps it in each call below
        self.kinds = {type_name(kind): kind for kind in kinds}
        self.publishers: list[Any] = []
        self.is_reliable = True
        self._node, self._receive, self._depth = node, receive, depth
        self._subscription: Any = None
        self._follow()
        node.periodic_tasks.append(self._follow)

    def _follow(self) -> None:
        self.publishers = self._node.get_publishers_info_by_topic(self._topic)
        usable = [info for info in self.publishers if info.topic_type in self.kinds]
        if not usable:
            return
        kind = self.kinds[usable[0].topic_type]
        reliable = all(
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in usable
        )
        if self._subscription:
            if (kind, reliable) == (self._subscription.msg_type, self.is_reliable):
                return
            self._node.destroy_subscription(self._subscription)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=self._depth, reliability=policy)
        self._subscription = self._node.create_subscription(kind, self._topic, self._receive, qos)
        self.is_reliable = reliable
