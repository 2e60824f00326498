import cv2
import numpy as np
import pytest

from tests.support.graph import NODES

pytestmark = pytest.mark.ros
SMALL = {"source": "simulated", "width": 320, "height": 240, "fps": 5}


def state(graph, node):
    from lifecycle_msgs.srv import GetState

    return graph.call(GetState, f"{node}/get_state").current_state.label


def change(graph, node, label):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    return graph.call(
        ChangeState, f"{node}/change_state", transition=Transition(label=label)
    ).success


def test_the_robot_comes_up_by_itself_and_pauses_all_cameras(graph, status, tmp_path):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter
    from sensor_msgs.msg import CompressedImage
    from std_srvs.srv import SetBool, Trigger
    from weed_msgs.msg import DetectionArray

    from weed_perception.transport.following import LATCHED

    left = graph.listen(DetectionArray, "left/weeds/detections")
    pictures = graph.listen(CompressedImage, "weeds/image_annotated/compressed")
    robot = graph.start(**SMALL, extra_cameras="left", run_dir=tmp_path / "run")
    graph.wait_until(lambda: pictures and left and left[-1].detections)
    assert cv2.imdecode(np.asarray(pictures[0].data), cv2.IMREAD_COLOR).shape == (240, 320, 3)
    assert {state(graph, node) for node in (*NODES, "left/camera")} == {"active"}

    assert graph.call(SetBool, "weeds/pause", data=True).success
    assert state(graph, "classifier") == state(graph, "left/classifier") == "inactive"
    graph.wait_until(lambda: left[-1].fault == "paused" and not left[-1].detections)
    assert status("/left/classifier", lambda values: values["paused"])["level"] == 0
    fallow = Parameter("crop", value="none").to_parameter_msg()
    graph.call(SetParameters, "classifier/set_parameters", parameters=[fallow])
    assert graph.call(Trigger, "weeds/new_run").success
    assert change(graph, "left/classifier", "activate")
    graph.wait_until(lambda: {plant.role for plant in left[-1].detections} == {"weed"})
    lines = tmp_path / "run-2" / "cameras" / "left" / "detections.jsonl"
    graph.wait_until(lambda: lines.exists() and lines.stat().st_size)

    graph.node.create_subscription(DetectionArray, "weeds/detections", print, LATCHED)
    graph.wait_until(lambda: "incompatible QoS" in robot.log)
    change(graph, "mapper", "shutdown")
    graph.wait_until(robot.ended)
    assert robot.child.returncode == 0


def test_without_autostart_a_node_waits_for_its_manager(graph, status):
    frames = lambda count: status("/camera", lambda values: values["frames"] >= count)  # noqa: E731
    graph.start("camera", **SMALL, autostart=False)
    assert (frames(0)["frames"], frames(0)["message"]) == (0, "paused")
    assert state(graph, "camera") == "unconfigured"
    assert change(graph, "camera", "configure") and change(graph, "camera", "activate")
    assert frames(2)["paused"] == 0
