"""Subscribing to another program's topic in whatever way it is offered."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# For a value that is published once, and holds for subscribers that come later.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_REMEMBERED = 300  # messages, which is more than a subscription's queue holds


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Follower:
    """Follows the type and reliability that the topic's publishers offer.

    Reliable where it can be, because best effort loses bursts, and large images whole.
    `receive` is as for rclpy. In a node that wants first messages, it takes their information too.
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
        self.is_reliable, self._is_wanted = True, True
        self._node, self._receive, self._depth = node, receive, depth
        self._subscriptions: dict[tuple[type, bool], Any] = {}
        self._heard: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED)
        self._follow()
        node.periodic_tasks.append(self._follow)

    def stop(self) -> None:
        """A few more messages may come."""
        self._is_wanted = False

    def _follow(self) -> None:
        if not self._is_wanted:
            self._subscribe(set())
            return
        self.publishers = self._node.get_publishers_info_by_topic(self._topic)
        usable = [info for info in self.publishers if info.topic_type in self.kinds]
        if usable:
            self.is_reliable = all(
                info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in usable
            )
            self._subscribe({(self.kinds[usable[0].topic_type], self.is_reliable)})
        elif self._node.wants_first_messages and not (self.publishers or self._subscriptions):
            # Only a subscription that is already there gets them, so it listens in both ways.
            likeliest = next(iter(self.kinds.values()))
            self._subscribe({(likeliest, True), (likeliest, False)})

    def _subscribe(self, wanted: set[tuple[type, bool]]) -> None:
        for unwanted in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(unwanted))
        receive = self._receive_once if len(wanted) > 1 else self._receive
        for kind, is_reliable in wanted - self._subscriptions.keys():
            policy = ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=self._depth, reliability=policy)
            # Of two subscriptions, one is meant not to fit.
            events = SubscriptionEventCallbacks(use_default_callbacks=len(wanted) == 1)
            # A process can hold a topic with one type only. Its other nodes follow in their turn.
            with suppress(RuntimeError):
                subscription = self._node.create_subscription(
                    kind, self._topic, receive, qos, event_callbacks=events
                )
                self._subscriptions[kind, is_reliable] = subscription

    def _receive_once(self, message: Any, info: dict[str, Any]) -> None:
        key = info["source_timestamp"], info["publication_sequence_number"]
        if key not in self._heard:
            self._heard.append(key)
            self._receive(message, info)
