import pytest
import yaml

from tests.support.graph import PARAMS_FILE
from weed_core.config.settings import fields_of

pytestmark = pytest.mark.ros


def test_the_parameter_file_lists_every_default():
    from weed_core.robot.node_settings import SETTINGS

    expected = {
        f"/**/{node}": {
            "ros__parameters": {f.name: f.default for kind in kinds for f in fields_of(kind)}
        }
        for node, kinds in SETTINGS.items()
    }
    assert yaml.safe_load(PARAMS_FILE.read_text()) == expected


def test_parameters_are_described_with_their_ranges(graph):
    from rclpy.parameter_client import AsyncParameterClient

    graph.start("camera", source="simulated", fps=5)
    client = AsyncParameterClient(graph.node, "camera")
    graph.wait_until(client.services_are_ready)
    described, got = client.describe_parameters(["fps"]), client.get_parameters(["fps"])
    graph.wait_until(lambda: described.done() and got.done())
    (descriptor,) = described.result().descriptors
    assert descriptor.description
    assert descriptor.floating_point_range[0].to_value == 240
    assert got.result().values[0].double_value == 5
