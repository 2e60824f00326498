"""Against the packages that a robot has and ROS's wheels lack."""

import pytest

from tests.support.drives import LENS, START_NS, scatter
from weed_core.bags.building import TreeFrames, mounting_transforms, serialized
from weed_core.geometry.mounting import Mounting
from weed_core.runs.reading import read_survey

pytestmark = [pytest.mark.ros, pytest.mark.full_ros]


def broadcast(graph, mounting, frames):
    from rclpy.serialization import deserialize_message
    from tf2_msgs.msg import TFMessage
    from tf2_ros import StaticTransformBroadcaster

    content = bytes(serialized(mounting_transforms(mounting, frames, 0))[1])
    StaticTransformBroadcaster(graph.node).sendTransform(
        deserialize_message(content, TFMessage).transforms
    )


def test_the_mounting_comes_from_tf_and_detections_go_out_as_vision_msgs(graph, detections):
    from sensor_msgs.msg import NavSatFix
    from std_msgs.msg import Header
    from vision_msgs.msg import Detection2DArray
    from weed_msgs.msg import Mounting as MountingMessage

    from weed_perception.transport.conversions import mounting_of

    mounting = Mounting(0.8, 0.4, -0.1, 5, 70, -20, -0.3, 0.2)
    broadcast(graph, mounting, TreeFrames(optical="front_optical_frame", antenna="mast"))
    fixes = graph.node.create_publisher(NavSatFix, "gps/fix", 1)
    graph.node.create_timer(0.1, lambda: fixes.publish(NavSatFix(header=Header(frame_id="mast"))))
    found = graph.listen(MountingMessage, "mounting")
    standard = graph.listen(Detection2DArray, "weeds/detections_2d")
    graph.start(source="simulated", width=320, height=240, fps=5, frame_id="front_optical_frame")
    graph.wait_until(
        lambda: found and vars(mounting_of(found[-1])) == pytest.approx(vars(mounting))
    )

    theirs = graph.wait_until(lambda: next((m for m in standard[3:] if m.detections), None))
    ours = graph.wait_until(
        lambda: next((m for m in detections if m.header == theirs.header), None)
    )
    assert [
        (d.id, d.results[0].hypothesis.class_id, d.bbox.center.position.x, d.bbox.size_y)
        for d in theirs.detections
    ] == [(str(d.id), d.label, d.x + d.width / 2, d.height) for d in ours.detections]


def test_the_mapper_takes_another_detectors_vision_msgs(graph, status, tmp_path):
    import numpy as np
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import CameraInfo, Image
    from vision_msgs.msg import Detection2DArray
    from weed_msgs.msg import Plant

    from tests.support.drives import MOUNTING, Robot
    from weed_perception.transport.conversions import header_at
    from weed_perception.transport.vision import vision_message

    broadcast(graph, MOUNTING, TreeFrames())
    kinds = {
        "odom": Odometry,
        "a/camera_info": CameraInfo,
        "a/image": Image,
        "yolo": Detection2DArray,
    }
    odometry, infos, images, boxes = (
        graph.node.create_publisher(k, t, 200) for t, k in kinds.items()
    )
    plants = graph.listen(Plant, "weeds/plants")
    given = {"source": "topic:a/image", "detections_topic": "yolo", "crop": "none"}
    process = graph.start(**given, run_dir=tmp_path / "run")
    header = header_at(START_NS, "camera_optical_frame")
    pixels = np.zeros(1280 * 720, np.uint8).tobytes()

    def show():
        infos.publish(CameraInfo(header=header, width=1280, height=720, k=np.array(LENS.k, float)))
        images.publish(
            Image(header=header, width=1280, height=720, step=1280, encoding="mono8", data=pixels)
        )

    graph.node.create_timer(0.5, show)
    status("/camera", lambda values: values["frames"] >= 3)
    graph.wait_until(lambda: boxes.get_subscription_count() and odometry.get_subscription_count())

    class Driver(Robot):
        def see(self, scene):
            pose = Odometry(header=header_at(scene.stamp_ns, "odom"), child_frame_id="base_link")
            pose.pose.pose.position.x = self.position.real
            odometry.publish(pose)
            boxes.publish(vision_message(pose.header, scene.detections))

    Driver(field := scatter(3)).drive(4)
    graph.wait_until(lambda: len(plants) >= len(field))
    assert "classifier" not in graph.node.get_node_names()
    assert process.interrupt() == 0
    assert len(read_survey(tmp_path / "run").plants.id) == len(field)
    assert {(plant.label, plant.role) for plant in plants} == {("Fat_Hen", "weed")}
    assert max(np.abs(field - complex(p.x, p.y)).min() for p in plants) < 0.01
