"""Another program's vision_msgs/Detection2DArray, in the classifier's place."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from weed_msgs.msg import RunRequest

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import split_labels
from weed_core.mapping.foreign import ForeignReader
from weed_core.pipeline import PipelineSettings
from weed_core.robot.node_settings import RecordingSettings
from weed_perception.runtime.parameters import declare, probe
from weed_perception.runtime.worker_node import RESULTS_DEPTH
from weed_perception.transport.following import Follower
from weed_perception.transport.vision import DETECTIONS_KIND


class OtherDetector:
    """The classifier's `crop`, `watch` and `run_dir` hold for it."""

    def __init__(self, detections_topic: str, cameras: Sequence[str]) -> None:
        names = [name.strip() for name in detections_topic.split(",")]
        if len(set(names)) != len(names) or len(names) != len(cameras):
            raise WeedscoutError(
                f"detections_topic needs a topic for each of {len(cameras)} camera(s)"
            )
        for name in names:
            try:
                validate_topic_name(name)
            except InvalidTopicNameException:
                raise WeedscoutError(f"detections_topic must name topics, not {name!r}") from None
        if DETECTIONS_KIND is None:
            raise WeedscoutError(
                "detections_topic needs vision_msgs: install ros-jazzy-vision-msgs"
            )
        self._topics = dict(zip(cameras, names, strict=True))
        self._unheard = set(cameras)
        with probe("classifier") as classifier:
            self._settings = declare(classifier, PipelineSettings)
            self._run_dir = declare(classifier, RecordingSettings).run_dir
        self.reader = ForeignReader(split_labels(self._settings.crop))

    def follow(self, node: Node, receive: Callable[["OtherDetector", str, Any], None]) -> None:
        def hear(camera: str, message: Any) -> None:
            receive(self, camera, message)

        for camera, topic in self._topics.items():
            Follower(node, topic, [DETECTIONS_KIND], partial(hear, camera), RESULTS_DEPTH)

    def first_request(self, camera: str) -> RunRequest | None:
        """What a classifier would ask at its first frame."""
        if camera not in self._unheard:
            return None
        self._unheard.remove(camera)
        configuration = {"crop": self._settings.crop, "watch": self._settings.watch}
        description = {"source": self._topics[camera], "configuration": configuration}
        return RunRequest(run_dir=self._run_dir, description=json.dumps(description))

    def silence(self) -> str:
        return f"no vision_msgs/Detection2DArray comes on {' or '.join(self._topics.values())}"
