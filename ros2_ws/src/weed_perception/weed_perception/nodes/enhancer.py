"""Judges and enhances whole frames, for whoever subscribes."""

from dataclasses import replace

from weed_msgs.msg import FrameQuality

from weed_core.common.topics import ENHANCED, QUALITY_TOPIC
from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import EnhancerSettings
from weed_core.tracking.visibility import judge_frame
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import RESULTS_DEPTH, CameraSlot, FrameConsumer
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import quality_message


class EnhancerNode(FrameConsumer):
    def __init__(self, channel: Channel, slot: CameraSlot) -> None:
        super().__init__("enhancer", channel, slot)
        settings = declare(self, EnhancerSettings)
        self._enhance, self._mask = ENHANCERS[settings.method](), RegionOfInterest(settings.mask)
        self._quality = self.create_publisher(FrameQuality, QUALITY_TOPIC, RESULTS_DEPTH)
        self._enhanced = channel.publisher(self, ENHANCED)

    def process(self, frame: Frame) -> None:
        if self._quality.get_subscription_count():
            quality = judge_frame(self._mask.crop(frame.pixels))
            self._quality.publish(quality_message(frame, quality))
        self.count(frame)
        if self._enhanced.subscribers:
            self._enhanced.publish(replace(frame, pixels=self._enhance(frame.pixels)))
