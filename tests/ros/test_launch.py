"""What the launch files decide. They themselves need `launch`, which the wheels lack."""

import os
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml

from weed_core.common.errors import WeedscoutError
from weed_core.geometry.mounting import Mounting

pytestmark = pytest.mark.ros

MOUNTED = "camera: {ros__parameters: {camera_height_m: 1}}"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Enters packages in an ament index, and hides those of a real ROS install."""
    from ament_index_python.packages import get_package_prefix

    index = tmp_path / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}:{get_package_prefix('weed_bringup')}")
    return lambda *names: [(index / name).touch() for name in names]


@pytest.fixture
def launch(tmp_path, graph, install):  # the graph keeps traffic on this machine
    from weed_bringup.arguments import ARGUMENTS
    from weed_bringup.programs import programs

    def launch(parameters="", namespace="/", warn=pytest.fail, **given):
        if parameters:
            (tmp_path / "mine.yaml").write_text(parameters)
            given["params_file"] = str(tmp_path / "mine.yaml")
        defaults = {name: default for name, (default, _) in ARGUMENTS.items()}
        return {p.name or p.executable: p for p in programs(defaults | given, namespace, warn)}

    return launch


def transform(program):
    """As static_transform_publisher reads its arguments: parent, child and a 4x4 matrix."""
    options = dict(zip(program.arguments[::2], program.arguments[1::2], strict=True))
    frames = options.pop("--frame-id"), options.pop("--child-frame-id")
    pose = [float(options.pop(f"--{name}", 0)) for name in ("x", "y", "z", "roll", "pitch", "yaw")]
    assert not options
    roll, pitch, yaw = (cv2.Rodrigues(axis)[0] for axis in np.diag(pose[3:]))
    return frames, np.block([[yaw @ pitch @ roll, np.c_[pose[:3]]], [0, 0, 0, 1]])


def test_the_page_is_a_process_that_the_robot_can_do_without(launch):
    for chosen in (launch(page="true"), launch("page: {ros__parameters: {page: true}}")):
        assert {name: program.is_vital for name, program in chosen.items()} == {
            "robot": True,
            "page": False,
        }


def test_the_recorder_is_a_process_only_when_the_nodes_are(launch):
    from weed_perception import NODE_NAMES

    assert list(launch(record="true")) == ["robot"]
    assert list(launch(composed="false")) == [*NODE_NAMES]
    assert list(launch(composed="False", record="true")) == [*NODE_NAMES, "recorder"]
    in_file = "/**/recorder: {ros__parameters: {record: true}}"
    assert "recorder" in launch(in_file, composed="false")
    assert "recorder" not in launch(in_file, composed="false", record="false")


def test_arguments_outrank_the_file_and_keep_their_types(launch):
    from weed_bringup.arguments import stand_in

    file = "/**: {ros__parameters: {loop: true}}\ncamera: {ros__parameters: {speed: 3, source: a}}"
    files = launch(file, source="010", speed="2", bag_dir="Öl: #1")["robot"].parameters
    expected = {"loop": True, "source": "010", "speed": 2.0, "bag_dir": "Öl: #1"}
    with stand_in("camera", "/", files) as node:
        got = {name: node.declare_parameter(name, type(v)()).value for name, v in expected.items()}
    assert got == expected


def test_the_mapper_follows_the_robots_own_topics(launch, graph):
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import NavSatFix

    assert not launch()["robot"].arguments
    programs = launch(composed="false", odom_topic="/odometry/filtered", fix_topic="ublox/fix")
    wanted = {"/odometry/filtered": Odometry, "/ublox/fix": NavSatFix}
    drivers = [graph.node.create_publisher(kind, topic, 1) for topic, kind in wanted.items()]
    graph.start("mapper", programs["mapper"].arguments)
    graph.wait_until(lambda: all(driver.get_subscription_count() for driver in drivers))


def test_tf_has_the_mount_that_the_mapper_projects_with(launch, install):
    install("tf2_ros")
    mounting = Mounting(0.8, 0.4, -0.1, 5, 70, -20, -0.3, 0.2)
    sections = {
        "/r1/camera": {"ros__parameters": vars(mounting)},
        "/r2/camera": {"ros__parameters": {"camera_height_m": 9.0}},
    }
    programs = launch(yaml.dump(sections), namespace="/r1")
    frames = dict(transform(p) for p in programs.values() if p.package == "tf2_ros")
    optical = frames["base_link", "camera_link"] @ frames["camera_link", "camera_optical_frame"]
    assert optical[:3, :3] == pytest.approx(mounting.base_from_optical)
    assert optical[:3, 3] == pytest.approx([0.4, -0.1, 0.8])
    assert frames["base_link", "gps_link"][:3, 3] == pytest.approx([-0.3, 0.2, 0])
    assert list(launch(yaml.dump(sections), namespace="/r3")) == ["robot"]
    assert list(launch(MOUNTED, mount_tf="false")) == ["robot"]


def test_the_viewers_share_the_clock_and_no_frame_has_two_parents(launch, install, monkeypatch):
    install("tf2_ros", "rviz2", "robot_state_publisher")
    monkeypatch.setenv("QT_QPA_PLATFORM_PLUGIN_PATH", "/site-packages/cv2/qt/plugins")
    robot, *others = launch(MOUNTED, rviz="true", use_sim_time="true").values()
    assert robot.is_vital
    assert not any(program.is_vital for program in others)
    assert all({"use_sim_time": True} in program.parameters for program in others)
    *mounts, model, rviz = others
    urdf = ElementTree.fromstring(model.parameters[0]["robot_description"])
    children = [child.get("link") for child in urdf.iter("child")]
    assert {link.get("name") for link in urdf.iter("link")} == {"base_link", *children}
    children += [transform(mount)[0][1] for mount in mounts]
    assert len(set(children)) == len(children) == 6
    assert Path(rviz.arguments[1]).is_file()
    assert "QT_QPA_PLATFORM_PLUGIN_PATH" not in os.environ


def test_all_frames_follow_the_images_frame(launch, install):
    install("tf2_ros", "rviz2", "robot_state_publisher")
    file = "camera: {ros__parameters: {camera_height_m: 1, frame_id: r1/front_optical_frame}}"
    _, *mounts, model, rviz = launch(file, rviz="true").values()
    assert [transform(mount)[0] for mount in mounts] == [
        ("r1/base_link", "r1/front_link"),
        ("r1/front_link", "r1/front_optical_frame"),
        ("r1/base_link", "r1/gps_link"),
    ]
    assert model.parameters[0]["frame_prefix"] == "r1/"
    config = yaml.safe_load(Path(rviz.arguments[1]).read_text())["Visualization Manager"]
    assert config["Global Options"]["Fixed Frame"] == "r1/odom"
    assert config["Views"]["Current"]["Target Frame"] == "r1/base_link"
    assert [d["TF Prefix"] for d in config["Displays"] if "TF Prefix" in d] == ["r1"]


def test_each_camera_is_on_tf_and_another_detector_replaces_the_classifier(launch, install):
    install("tf2_ros")
    file = MOUNTED + "\n/left/camera: {ros__parameters: {camera_left_m: 0.8}}"
    programs = launch(file, extra_cameras="left", detections_topic="a, b", composed="false")
    assert "mapper" in programs and "classifier" not in programs
    frames = dict(transform(p) for p in programs.values() if p.package == "tf2_ros")
    assert frames["base_link", "left_camera_link"][:3, 3] == pytest.approx([0, 0.8, 1])
    assert len({child for _, child in frames}) == len(frames) == 5


def test_without_tf2_ros_the_robot_drives_and_says_what_to_install(launch):
    warnings = []
    assert list(launch(MOUNTED, warn=warnings.append)) == ["robot"]
    assert "-tf2-ros" in warnings[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rviz": "true"}, r"install ros-\w+-rviz2 and ros-\w+-robot-state-publisher"),
        ({"record": "maybe"}, "record must be true or false"),
        ({"fix_topic": "gps fix"}, "fix_topic must be a topic's name"),
        ({"speed": "fast"}, "speed must be a number"),
        ({"params_file": "nowhere.yaml"}, "nowhere.yaml does not exist"),
        ({"parameters": "camera_height_m: 1"}, "cannot use params_file"),
        ({"parameters": MOUNTED.replace("1", "80")}, "camera_height_m must be from"),
    ],
)
def test_a_mistake_stops_the_launch_by_name(launch, given, message):
    with pytest.raises(WeedscoutError, match=message):
        launch(**given)
