import json

import cv2
import numpy as np
import pytest

from tests.support.command import read_run
from tests.support.models import colour_head, write_colour_model
from tests.support.pictures import BLUE_GREEN

pytestmark = pytest.mark.ros


@pytest.fixture
def change(graph):
    """Sets the classifier's parameters together, and gives the result."""
    from rclpy.parameter import Parameter
    from rclpy.parameter_client import AsyncParameterClient

    client = AsyncParameterClient(graph.node, "classifier")

    def change(**values):
        graph.wait_until(client.services_are_ready)
        parameters = [Parameter(name, value=str(value)) for name, value in values.items()]
        future = client.set_parameters_atomically(parameters)
        graph.wait_until(future.done)
        return future.result().result

    return change


def test_a_model_is_swapped_while_the_robot_runs_and_a_bad_one_is_not(
    graph, detections, change, photos, colour_model, tmp_path
):
    def wait_for(*expected):
        detections.clear()
        graph.wait_until(
            lambda: (
                detections
                and [(d.label, d.role) for d in detections[-1].detections] == list(expected)
            )
        )

    run, new = tmp_path / "run", tmp_path / "new.onnx"
    robot = graph.start(
        source=photos / "2.png", loop=True, speed=10, model=colour_model, run_dir=run
    )
    wait_for(("Maize", "crop"), ("Fat_Hen", "weed"))

    new.write_bytes(colour_model.read_bytes()[:200])
    assert "not an ONNX file" in change(model=new).reason
    assert "no class is called Beet" in change(crop="Beet").reason
    assert not change(threads=1).successful
    wait_for(("Maize", "crop"), ("Fat_Hen", "weed"))

    write_colour_model(new, labels=["Wheat", "Beet"])
    assert change(model=new, crop="beet").successful
    wait_for(("Wheat", "weed"), ("Beet", "crop"))

    assert robot.interrupt() == 0
    lines = read_run(run)
    ids = [plant["id"] for line in lines for plant in line["detections"]]
    assert len(set(ids)) == len(ids)
    (swap,) = json.loads((run / "weedscout-run.json").read_text())["changes"]
    assert swap["frame"] == next(
        x["frame"] for x in lines if x["detections"][0]["label"] == "Wheat"
    )
    assert swap["configuration"]["crop"] == "beet"


def test_a_suspect_is_published_with_its_photo(graph, photos, tmp_path):
    from weed_msgs.msg import Suspect

    suspects = graph.listen(Suspect, "weeds/suspects")
    model = write_colour_model(tmp_path / "m.onnx", head=colour_head([BLUE_GREEN, BLUE_GREEN]))
    graph.start(source=photos / "2.png", loop=True, model=model, watch=["fat hen"])
    suspect = graph.wait_until(lambda: suspects)[0]
    assert (suspect.detection.label, suspect.detection.role) == ("Fat_Hen", "suspected")
    assert cv2.imdecode(np.frombuffer(suspect.jpeg, np.uint8), cv2.IMREAD_COLOR).shape[0] > 80


def test_a_model_that_does_not_know_the_field_raises_a_warning(graph, status):
    graph.start(source="simulated", fps=2)
    report = status("/classifier", lambda values: "weedscout teach" in values["message"])
    assert report["level"] == 1
