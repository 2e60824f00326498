"""Images whose stamps are off the odometry's."""

import json
import time

import pytest

from tests.ros.test_playing import FRAMES, STAMPS, stamps_of, write_drive
from tests.ros.test_topic_source import drive, jpeg, padded_rgb
from tests.support.written import read_bag
from weed_core.runs.reading import read_survey

pytestmark = pytest.mark.ros


def test_the_age_of_a_live_image_is_reported_after_its_offset(graph, status, colour_model):
    from nav_msgs.msg import Odometry

    (odometry := Odometry()).pose.pose.orientation.w = 1.0
    drive(graph, "odom", [odometry])
    drive(graph, "/usb_cam/image/compressed", [jpeg()])  # both are stamped in whole seconds
    graph.start(source="topic:/usb_cam/image/compressed", model=colour_model, stamp_offset_s=-0.3)
    assert status("/mapper", lambda s: s.get("image_age_ms", 0) % 1000 == 300)


def test_a_bag_has_an_offset_of_its_own(graph, detections, tmp_path, colour_model):
    offsets = {"bag_stamp_offset_s": -0.25, "stamp_offset_s": 3.0}
    graph.start(**write_drive(tmp_path), **offsets, model=colour_model, speed=0, run_dir="")
    graph.wait_until(lambda: len(detections) >= FRAMES)
    assert stamps_of(detections) == [stamp_ns - 250_000_000 for stamp_ns in STAMPS]


def publish_live(graph, make_messages):
    """Every 0.1 s, the messages by topic that are made for the time in nanoseconds."""
    first = make_messages(0).items()
    publishers = {topic: graph.node.create_publisher(type(m), topic, 10) for topic, m in first}

    def publish():
        for topic, message in make_messages(time.time_ns()).items():
            publishers[topic].publish(message)

    graph.node.create_timer(0.1, publish)


def stamped(message, stamp_ns):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(max(0, stamp_ns), 10**9)
    return message


def test_the_users_settings_win_over_a_driver_and_another_clock_is_corrected(
    graph, status, detections, colour_model, tmp_path
):
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import CameraInfo, NavSatFix

    def messages(now_ns):
        tick_ns = now_ns // 10**6 * 10**6
        (odometry := Odometry()).pose.pose.orientation.w = 1.0
        return {
            "odom": stamped(odometry, now_ns),
            "gps/fix": stamped(NavSatFix(latitude=52.0), now_ns + 3600 * 10**9),
            "camera/camera_info": stamped(CameraInfo(width=8, height=6, k=[7.0] * 9), tick_ns),
            "camera/image_raw": stamped(padded_rgb(), tick_ns),
        }

    lens = {"image_width": 160, "image_height": 120, "distortion_coefficients": [0] * 5}
    lens["camera_matrix"] = [200, 0, 80, 0, 200, 60, 0, 0, 1]
    (tmp_path / "lens.yaml").write_text(json.dumps(lens))
    publish_live(graph, messages)
    given = {"calibration": tmp_path / "lens.yaml", "stamp_offset_s": -0.0205, "record": True}
    given |= {"camera_height_m": 1.0, "run_dir": tmp_path / "run", "bag_dir": tmp_path / "bag"}
    robot = graph.start(source="topic:/camera/image_raw", model=colour_model, **given)
    graph.wait_until(
        lambda: detections and stamps_of(detections)[-1] > stamps_of(detections)[0] + 4e9
    )
    frames = len(detections)
    status("/mapper", lambda s: s["frames"] >= frames and s["on_earth"])
    assert robot.interrupt() == 0
    assert stamps_of(detections)[-1] % 10**6 == 500_000
    notes = " ".join(read_survey(tmp_path / "run").notes)
    assert "calibration" not in notes
    assert "the GNSS fixes' stamps were 3600.0 s ahead" in notes
    recorded = read_bag(tmp_path / "bag")
    assert recorded["/camera/camera_info"][-1].k[0] == 200
    assert "/camera/image_raw/stamp_offset" in recorded
