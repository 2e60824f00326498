"""Two cameras on one robot, live and from a bag."""

import json

import pytest
import shapely

from weed_core.bags.building import serialized
from weed_core.bags.reader import BagReader
from weed_core.common.cameras import IDS_PER_CAMERA
from weed_core.common.topics import stamp_ns_of
from weed_core.runs.reading import read_survey
from weed_core.sources.bag import Bag
from weed_sim.truth import TRUTH_FILE
from weed_tools.evaluation.truth import read_truth
from weed_tools.export.merging import merge

pytestmark = pytest.mark.ros


@pytest.fixture
def plants(graph):
    from weed_msgs.msg import Plant

    plants = []
    graph.node.create_subscription(Plant, "weeds/plants", plants.append, 1000)
    return plants


def lines_in(folder):
    return len((folder / "detections.jsonl").read_text().splitlines())


def test_a_bag_of_two_cameras_gives_one_run(graph, plants, two_camera_bag, tmp_path):
    given = {"source": two_camera_bag, "extra_cameras": "left", "speed": 0, "use_sim_time": True}
    camera, *others = graph.start_all(False, **given, crop="none", run_dir=tmp_path / "run")
    graph.wait_until(camera.ended, 120)
    assert [process.interrupt() for process in (camera, *others)] == [0] * 5
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    survey, truth = read_survey(tmp_path / "run"), read_truth(two_camera_bag / TRUTH_FILE)
    graph.wait_until(lambda: len(plants) == len(survey.plants.id))
    assert len({plant.id for plant in plants}) == pytest.approx(len(truth.labels), rel=0.05)
    assert {plant.id // IDS_PER_CAMERA for plant in plants} == {0, 1}
    assert all(p.position.header == p.header and p.position.point.y == p.y for p in plants)
    frames = Bag(two_camera_bag, extra_cameras=None).length / 2
    assert lines_in(survey.folder) == lines_in(survey.folder / "cameras" / "left") == frames
    assert survey.description["cameras"]["left"]["configuration"]["crop"] == "none"


def test_one_live_camera_goes_on_when_the_other_drops_out(graph, plants, two_camera_bag, tmp_path):
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import CameraInfo, CompressedImage
    from weed_msgs.msg import DetectionArray

    bag, truth = Bag(two_camera_bag, extra_cameras=None), read_truth(two_camera_bag / TRUTH_FILE)
    left_m = bag.extra_cameras["left"].mounting.camera_left_m
    sections = {
        "mapper": {"extra_cameras": "left"},
        "camera": vars(bag.mounting) | {"source": "topic:/a/image/compressed"},
        "classifier": {"crop": "none"},
        "/left/camera": {"source": "topic:/b/image/compressed", "camera_left_m": left_m},
    }
    (file := tmp_path / "robot.yaml").write_text(
        json.dumps({name: {"ros__parameters": values} for name, values in sections.items()})
    )
    drivers = {
        "/odom": (Odometry, "/odom"),
        "/camera/camera_info": (CameraInfo, "/a/camera_info"),
        "/camera/image_raw/compressed": (CompressedImage, "/a/image/compressed"),
        "/left/camera/camera_info": (CameraInfo, "/b/camera_info"),
        "/left/camera/image_raw/compressed": (CompressedImage, "/b/image/compressed"),
    }
    drivers = {name: graph.node.create_publisher(*driver, 100) for name, driver in drivers.items()}
    answers = {
        side: graph.listen(DetectionArray, f"{side}/weeds/detections") for side in ("", "/left")
    }
    folders = {"run_dir": tmp_path / "run", "bag_dir": tmp_path / "bag"}
    robot = graph.start(params_file=file, record=True, **folders)
    graph.wait_until(lambda: all(driver.get_subscription_count() for driver in drivers.values()))
    graph.wait_until(lambda: graph.node.count_publishers("/left/weeds/detections"))

    reader, x_m = BagReader(two_camera_bag), 0.0
    for record in reader.records([topic for topic in reader.counts if topic.name in drivers]):
        name, message = record.topic.name, reader.message(record)
        x_m = message.pose.pose.position.x if name == "/odom" else x_m
        if x_m < 1.5 or not name.startswith("/camera"):
            drivers[name].publish(bytes(serialized(message)[1]))
            if name.endswith("compressed"):  # at the pace that this machine can follow
                heard, stamp_ns = answers[name.partition("/camera")[0]], stamp_ns_of(message.header)
                graph.wait_until(lambda h=heard, s=stamp_ns: h and stamp_ns_of(h[-1].header) == s)
    assert robot.interrupt() == 0

    field = merge([read_survey(tmp_path / "run")])
    seen = shapely.union_all(field.seen)
    graph.wait_until(lambda: len(plants) == len(field.plants.id))
    assert len(plants) == pytest.approx(shapely.contains_xy(seen, truth.metres).sum(), rel=0.05)
    spots = [(1, 0), (3, 0), (1, left_m), (3, left_m)]
    assert shapely.contains_xy(seen, spots).tolist() == [True, False, True, True]
    recorded = Bag(tmp_path / "bag", extra_cameras=None)
    assert recorded.extra_cameras["left"].mounting.camera_left_m == pytest.approx(left_m)
    assert recorded.mounting.camera_left_m == pytest.approx(bag.mounting.camera_left_m)


def test_two_cameras_cannot_have_one_source(graph):
    camera = graph.start("camera", source="/dev/video99", extra_cameras="left")
    graph.wait_until(camera.ended)
    assert "two cameras have the source /dev/video99" in camera.log
