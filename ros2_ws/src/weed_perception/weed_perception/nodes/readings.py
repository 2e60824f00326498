"""Publishing what the board's sensors read."""

import sensor_msgs.msg

from weed_core.common import topics
from weed_core.hardware.sensors.protocol import Reading
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.conversions import header_at

SENSOR_KINDS = {
    topic: getattr(sensor_msgs.msg, kind) for topic, (kind, _) in topics.SENSORS.items()
}
_SENSOR_FRAME = "base_link"


class ReadingPublisher:
    def __init__(self, node: WorkerNode) -> None:
        self._node = node
        self._publishers = {t: node.create_publisher(k, t, 10) for t, k in SENSOR_KINDS.items()}

    def publish(self, reading: Reading) -> None:
        header = header_at(self._node.now_ns(), _SENSOR_FRAME)
        for (topic, (_, name)), value in zip(topics.SENSORS.items(), reading, strict=True):
            if value is not None:
                message = SENSOR_KINDS[topic](header=header, **{name: float(value)})
                self._publishers[topic].publish(message)
