import math

import pytest

from tests.support.calibration import CALIBRATION_YAML
from tests.support.foreign_bags import (
    OPTICAL,
    START_NS,
    STEP_NS,
    entry,
    image,
    info,
    link,
    odometry,
    transforms,
    write_bag,
)
from tests.support.pictures import draw_plants

pytestmark = pytest.mark.ros
FRAMES, LEAD_IN = 5, 2500  # more odometry before the first image than a queue holds
STAMPS = [START_NS + index * STEP_NS for index in range(FRAMES)]
TOPICS = "/left/image/compressed, /wheels"


def write_drive(folder, storage="mcap", stamps=STAMPS, lead_in=1):
    down = (math.sqrt(0.5), -math.sqrt(0.5), 0, 0)
    entries = [transforms(link("base_link", OPTICAL, (0.4, 0, 0.8), down))]
    entries += [odometry("/wheels", START_NS - lead_in + step) for step in range(lead_in)]
    for stamp_ns in stamps:
        entries += [
            image("/left/image/compressed", stamp_ns, draw_plants(2)),
            info("/left/camera_info", stamp_ns),
            odometry("/wheels", stamp_ns + 1, x_m=1.5),
        ]
    entries.append(image("/right/image/compressed", stamps[-1], draw_plants(1)))
    entries.append(entry("/air", "Temperature", stamps[-1] + 2, temperature=21.5))
    return {"source": write_bag(folder / "bag", entries, storage), "bag_topics": TOPICS}


def stamps_of(messages):
    return [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages]


def listen(graph, kind, topic, qos=5000):
    messages = []
    graph.node.create_subscription(kind, topic, messages.append, qos)
    return messages


def mountings(graph):
    from weed_msgs.msg import Mounting

    from weed_perception.transport.following import LATCHED

    return listen(graph, Mounting, "mounting", LATCHED)


def test_a_bag_plays_with_its_stamps_and_a_late_mapper_misses_nothing(
    graph, status, detections, tmp_path, colour_model
):
    from nav_msgs.msg import Odometry
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import CameraInfo, Temperature
    from weed_msgs.msg import Plant

    # By this, the observer is a mapper.
    graph.node.create_publisher(Plant, "weeds/plants", 1)
    infos, clock = listen(graph, CameraInfo, "camera/camera_info"), listen(graph, Clock, "/clock")
    air, mounting = listen(graph, Temperature, "sensors/temperature"), mountings(graph)
    bag = write_drive(tmp_path, "ros1", lead_in=LEAD_IN)
    robot = graph.start(**bag, model=colour_model, speed=0, use_sim_time=True, run_dir="")
    status("/camera", lambda values: "the mapper to connect" in values["message"])
    assert not graph.node.count_publishers("/gps/fix")
    poses = listen(graph, Odometry, "odom")
    graph.wait_until(lambda: robot.ended() and air and len(poses) == LEAD_IN + FRAMES)
    graph.wait_until(lambda: len(detections) == len(infos) == len(clock) == FRAMES)

    assert robot.child.returncode == 0, robot.log
    assert stamps_of(detections) == stamps_of(infos) == STAMPS
    assert [tick.clock.sec * 10**9 + tick.clock.nanosec for tick in clock] == STAMPS
    assert stamps_of(poses)[LEAD_IN:] == [stamp_ns + 1 for stamp_ns in STAMPS]
    assert (poses[-1].pose.pose.position.x, air[0].temperature, infos[0].k[0]) == (1.5, 21.5, 400)
    (m,) = mounting
    assert (m.camera_height_m, m.camera_forward_m, m.camera_pitch_deg) == (0.8, 0.4, 90)


def test_a_looped_bag_goes_back_in_time_and_drops_nothing(
    graph, detections, tmp_path, colour_model
):
    bag = write_drive(tmp_path, "sqlite3")
    robot = graph.start(**bag, model=colour_model, speed=0, loop=True, run_dir="")
    graph.wait_until(lambda: len(detections) >= 3 * FRAMES)
    assert stamps_of(detections)[: 3 * FRAMES] == 3 * STAMPS
    assert not graph.node.count_publishers("/clock")
    assert robot.interrupt() == 0


def test_parameters_outrank_the_bag(graph, tmp_path):
    from sensor_msgs.msg import CameraInfo

    infos, mounting = listen(graph, CameraInfo, "camera/camera_info"), mountings(graph)
    (calibration := tmp_path / "camera.yaml").write_text(CALIBRATION_YAML)
    given = {"calibration": calibration, "camera_height_m": 1.2, "lossless": False, "loop": True}
    graph.start("camera", **write_drive(tmp_path), **given)
    graph.wait_until(lambda: infos and mounting)
    assert infos[0].k[0] == 500.5
    assert (mounting[0].camera_height_m, mounting[0].camera_forward_m) == (1.2, 0)


def test_a_jump_of_years_is_not_waited_out_and_a_loss_is_logged(graph, tmp_path):
    bag = write_drive(tmp_path, stamps=[START_NS, START_NS + 10**17])
    (file,) = bag["source"].glob("*.mcap")
    file.write_bytes(file.read_bytes()[:-100])
    camera = graph.start("camera", **bag, lossless=False, speed=100)
    graph.wait_until(camera.ended)
    assert camera.child.returncode == 0
    assert "bag.mcap is cut short or damaged; 2 images were left" in camera.log
