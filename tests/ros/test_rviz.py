import pytest
import yaml

from tests.support.graph import PARAMS_FILE
from weed_sim.drive import DriveSettings, simulate_drive

pytestmark = pytest.mark.ros

CONFIG = PARAMS_FILE.parents[1] / "rviz" / "robot.rviz"


def subscribe_like_rviz(node, display):
    from nav_msgs.msg import OccupancyGrid, Path
    from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
    from sensor_msgs.msg import Image
    from visualization_msgs.msg import MarkerArray

    kinds = {"Image": Image, "Map": OccupancyGrid, "MarkerArray": MarkerArray, "Path": Path}
    topic, messages = display["Topic"], []
    policies = {
        name.lower(): policy[topic[f"{name} Policy"].upper().replace(" ", "_")]
        for name, policy in [
            ("Durability", DurabilityPolicy),
            ("History", HistoryPolicy),
            ("Reliability", ReliabilityPolicy),
        ]
    }
    node.create_subscription(
        kinds[display["Class"].removeprefix("rviz_default_plugins/")],
        topic["Value"],
        messages.append,
        QoSProfile(depth=topic["Depth"], **policies),
    )
    return messages


def test_each_display_of_the_config_gets_its_picture_from_a_robot_in_a_namespace(
    graph, tmp_path, colour_model
):
    import rclpy

    simulate_drive(tmp_path / "bag", DriveSettings(length_m=2.0, fps=10.0, width=320, height=180))
    config = yaml.safe_load(CONFIG.read_text())["Visualization Manager"]
    rviz = rclpy.create_node("rviz", namespace="r1", context=graph.node.context)
    graph.node.executor.add_node(rviz)
    got = {d["Name"]: subscribe_like_rviz(rviz, d) for d in config["Displays"] if "Topic" in d}
    assert len(got) == 5
    graph.start(
        ros_arguments=["-r", "__ns:=/r1"],
        source=tmp_path / "bag",
        model=colour_model,
        use_sim_time=True,
        loop=True,
    )
    plants = graph.wait_until(lambda: [m for a in got["Plants"] for m in a.markers if m.points])
    graph.wait_until(lambda: any(max(grid.data) >= 0 for grid in got["Weed density"]))
    graph.wait_until(lambda: any(len(path.poses) > 1 for path in got["Path"]))
    graph.wait_until(lambda: all(got.values()))
    frames = {m.header.frame_id for m in (*plants, *got["Seen ground"], *got["Path"])}
    assert frames == {config["Global Options"]["Fixed Frame"]}
    assert got["Camera"][0].encoding == "bgr8"
    rviz.destroy_node()
