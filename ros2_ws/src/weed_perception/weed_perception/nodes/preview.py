"""Pictures for viewers over Wi-Fi. They are made on another thread, and only while wanted."""

import time
from array import array
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage

from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Frame, Pixels
from weed_core.imaging.photos import as_jpeg
from weed_perception.transport.conversions import header_of


class JpegPublisher:
    """While one picture is being made or sent, later frames pass by."""

    def __init__(
        self,
        node: Node,
        topic: str,
        draw: Callable[[Pixels, Detections], Pixels],
        quality: int,
        max_rate_hz: float,
    ) -> None:
        self._publisher = node.create_publisher(CompressedImage, topic, 1)
        self._draw, self._quality, self._interval_s = draw, quality, 1 / max_rate_hz
        self._worker = ThreadPoolExecutor(1)
        self._sending: Future[None] | None = None
        self._due_s = 0.0

    def offer(self, frame: Frame, detections: Detections) -> None:
        now_s = time.monotonic()
        if now_s < self._due_s or not self._publisher.get_subscription_count():
            return
        if self._sending:
            if not self._sending.done():
                return
            self._sending.result()
        # From when it was due, so that a camera just above the rate is not halved.
        self._due_s = max(self._due_s + self._interval_s, now_s + self._interval_s / 2)
        self._sending = self._worker.submit(self._send, frame, detections)

    def close(self) -> None:
        self._worker.shutdown()

    def _send(self, frame: Frame, detections: Detections) -> None:
        jpeg = array("B", as_jpeg(self._draw(frame.pixels, detections), self._quality))
        self._publisher.publish(CompressedImage(header=header_of(frame), format="jpeg", data=jpeg))
