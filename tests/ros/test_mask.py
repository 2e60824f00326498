import numpy as np
import pytest

from weed_core.detection.detections import Detections, FrameWindow
from weed_core.imaging.frame import Frame

pytestmark = pytest.mark.ros


@pytest.mark.parametrize("window", [None, FrameWindow(0, 10, 30, 20)])
def test_the_mapper_learns_what_the_mask_leaves(window):
    from rclpy.serialization import deserialize_message, serialize_message

    from weed_perception.transport.conversions import detections_message, frame_detections_of

    nothing = Detections(np.empty(0, np.int64), np.empty((0, 4), np.int32), [], window=window)
    sent = detections_message(Frame(np.zeros((30, 40, 3), np.uint8), 0, 0), nothing)
    received = deserialize_message(serialize_message(sent), type(sent))
    assert frame_detections_of(received).detections.window == window
