"""Recording on the real executables."""

import sys
from array import array
from itertools import count

import cv2
import pytest
from rosbags.highlevel import AnyReader

from tests.support.pictures import draw_plants, write_video
from tests.support.written import read_bag, seconds_of
from weed_core.sources.bag import Bag

pytestmark = pytest.mark.ros

PIXELS = cv2.resize(draw_plants(2), (160, 120))
CLOCK_S = 5000


def play_the_robot(graph):
    """A camera, tracks, a receiver, a thermometer and a mapper in /r1, under simulated time."""
    from nav_msgs.msg import Odometry
    from rclpy.qos import qos_profile_sensor_data
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import CameraInfo, Image, NavSatFix, Temperature
    from weed_msgs.msg import Mounting, Plant

    from weed_perception.transport.following import LATCHED

    data = array("B", PIXELS.tobytes())
    sent = {
        "camera/image_raw": Image(width=160, height=120, encoding="bgr8", step=480, data=data),
        "camera/camera_info": CameraInfo(width=160, height=120, k=[7.0] * 9),
        "odom": Odometry(child_frame_id="r1/chassis"),
        "gps/fix": NavSatFix(latitude=-33.5),
        "sensors/temperature": Temperature(temperature=21.5),
        "weeds/plants": Plant(label="Fat hen", x=1.25),
    }
    sent["camera/image_raw"].header.frame_id = "r1/front_optical_frame"
    sent["gps/fix"].header.frame_id = "r1/antenna"
    node, seconds = graph.node, count(CLOCK_S)
    mounting = Mounting(camera_height_m=0.9, camera_pitch_deg=80.0, antenna_left_m=0.2)
    node.create_publisher(Mounting, "/r1/mounting", LATCHED).publish(mounting)
    clock = node.create_publisher(Clock, "/clock", 10)
    publishers = [
        node.create_publisher(type(m), f"/r1/{t}", qos_profile_sensor_data if t == "odom" else 10)
        for t, m in sent.items()
    ]

    def publish():
        now = Clock()
        now.clock.sec = next(seconds)
        clock.publish(now)
        for publisher, message in zip(publishers, sent.values(), strict=True):
            message.header.stamp = now.clock
            publisher.publish(message)

    node.create_timer(0.05, publish)


def test_a_namespace_is_recorded_in_simulated_time_and_never_over_a_bag(graph, status, tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag" / "earlier.mcap").touch()
    play_the_robot(graph)
    recorder = graph.start(
        "recorder", ["-r", "__ns:=/r1"], bag_dir=tmp_path / "bag", use_sim_time=True
    )
    status("/r1/recorder", lambda s: s["frames"] > 25)
    assert recorder.interrupt() == 0

    folder = tmp_path / "bag-2"
    assert str(folder) in recorder.log
    messages = read_bag(folder)
    image = messages["/r1/camera/image_raw/compressed"][-1]
    assert image.header.frame_id == "r1/front_optical_frame"
    assert image.header.stamp.nanosec == 0
    assert cv2.PSNR(cv2.imdecode(image.data, cv2.IMREAD_COLOR), PIXELS) > 30
    assert messages["/r1/camera/camera_info"][0].k[0] == 7
    assert messages["/r1/gps/fix"][0].latitude == -33.5
    assert messages["/r1/sensors/temperature"][0].temperature == 21.5
    plant = messages["/r1/weeds/plants"][0]
    assert (plant.label, plant.x) == ("Fat hen", 1.25)
    with AnyReader([folder]) as reader:
        assert reader.start_time / 1e9 >= CLOCK_S
        assert reader.end_time / 1e9 == pytest.approx(seconds_of(messages["/r1/odom"][-1]), abs=10)
    mounting = Bag(folder).mounting
    assert (mounting.camera_height_m, mounting.camera_pitch_deg) == (0.9, 80)
    assert mounting.antenna_left_m == 0.2


def test_a_killed_robot_leaves_the_frames_that_it_had_recorded(graph, status, tmp_path):
    small = {"width": 160, "height": 120, "fps": 10}
    robot = graph.start(source="simulated", record=True, bag_dir=tmp_path / "bag", **small)
    frames = status("/recorder", lambda s: s["frames"] > 0)["frames"]
    status("/recorder", lambda s: s["frames"] > frames + 12)
    robot.child.kill()
    robot.child.wait()
    assert not (tmp_path / "bag" / "metadata.yaml").exists()
    bag = Bag(tmp_path / "bag")
    assert all(bag.read().pixels.shape == (120, 160, 3) for _ in range(int(frames)))


def test_a_full_disk_stops_the_recording_and_not_the_robot(graph, status, detections, tmp_path):
    small = {"width": 160, "height": 120, "fps": 10}
    graph.start(source="simulated", record=True, bag_dir=tmp_path / "bag", min_free_mb=1e9, **small)
    assert status("/recorder", lambda s: "recording has paused" in s["message"])["level"] == 1
    seen = len(detections)
    graph.wait_until(lambda: len(detections) > seen + 3)


def test_a_video_at_full_speed_waits_for_a_slow_recorder(graph, tmp_path, colour_model):
    slow = "weed_perception.nodes.recorder.RecorderNode._record_tree"
    wrapper = [sys.executable, "-m", "tests.support.sabotage", slow, "dawdles"]
    video = {"source": write_video(tmp_path / "a.avi", [PIXELS] * 10), "model": colour_model}
    robot = graph.start(wrapper=wrapper, speed=0, record=True, bag_dir=tmp_path / "bag", **video)
    graph.wait_until(robot.ended)
    assert len(read_bag(tmp_path / "bag")["/camera/image_raw/compressed"]) == 10


@pytest.mark.parametrize("reliability", ["RELIABLE", "BEST_EFFORT"])
def test_a_publisher_that_starts_later_is_recorded_from_its_first_message(
    graph, status, tmp_path, reliability
):
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import NavSatFix

    recorder = graph.start("recorder", bag_dir=tmp_path / "bag")
    status("/recorder", lambda _: True)
    qos = QoSProfile(depth=100, reliability=ReliabilityPolicy[reliability])
    fixes = graph.node.create_publisher(NavSatFix, "gps/fix", qos)
    assert graph.node.count_subscribers("/gps/fix")  # before the recorder can have seen it
    sent = []

    def publish():
        sent.append(len(sent))
        fixes.publish(NavSatFix(altitude=float(sent[-1])))

    graph.node.create_timer(0.02, publish)
    graph.wait_until(lambda: len(sent) >= 50)
    assert recorder.interrupt() == 0
    recorded = sorted(message.altitude for message in read_bag(tmp_path / "bag")["/gps/fix"])
    # Best effort loses what is sent before DDS has told the subscriber of the publisher.
    assert recorded == sent[0 if reliability == "RELIABLE" else min(3, int(recorded[0])) :]
