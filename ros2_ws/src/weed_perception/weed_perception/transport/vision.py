"""Our detections as vision_msgs, wherever that package is installed. ROS's wheels lack it."""

from contextlib import suppress
from typing import Any

from std_msgs.msg import Header

from weed_core.detection.detections import Detections

DETECTIONS_KIND: Any = None
with suppress(ImportError):
    from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

    DETECTIONS_KIND = Detection2DArray


def vision_message(header: Header, detections: Detections) -> Any:
    message = Detection2DArray(header=header)
    for plant in detections:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = plant.label, plant.score
        found = Detection2D(header=header, id=str(plant.id), results=[result])
        x, y, width, height = map(float, plant.box)
        found.bbox.center.position.x, found.bbox.size_x = x + width / 2, width
        found.bbox.center.position.y, found.bbox.size_y = y + height / 2, height
        message.detections.append(found)
    return message
