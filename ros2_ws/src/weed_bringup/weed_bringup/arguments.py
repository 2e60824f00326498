"""The launch arguments, and the parameters that the nodes will get from them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import temporary_file
from weed_core.common.topics import FIX, ODOMETRY
from weed_core.config.parameter_files import readable_by_ros

# Each with its default and description.
OPTIONS = {
    "params_file": ("", "In place of config/robot.yaml; what it omits keeps its default."),
    "composed": ("true", "Run all nodes in one process."),
    "namespace": ("", "A namespace for all nodes and topics."),
    "rviz": ("false", "Show the camera, plants, density, path and robot in RViz."),
    "mount_tf": ("true", "Put the camera and antenna on TF; false if your own URDF has them."),
    "odom_topic": (ODOMETRY, "The robot's nav_msgs/Odometry."),
    "fix_topic": (FIX, "The GNSS receiver's sensor_msgs/NavSatFix."),
}
# Arguments that, where they are given, replace the parameter of the same name in params_file.
OVERRIDES = {
    "source": (str, "A camera, stream URL, GStreamer pipeline, video, photos, bag or topic:NAME."),
    "model": (str, "A model file, or a shipped model's name; without one, no species is claimed."),
    "backend": (str, "auto, tensorrt or onnxruntime."),
    "crop": (str, "This field's crops, with commas; none makes every plant a weed."),
    "watch": (str, "Species to report even when in doubt, with commas."),
    "sensitivity": (float, "From 0 to 1; higher misses fewer plants, and reports more false ones."),
    "enhance": (str, "Before plants are detected: auto, none, msrecr or msrcr."),
    "calibration": (str, "A camera calibration YAML file."),
    "mask": (str, "A picture that marks the robot's own parts in the frame."),
    "extra_cameras": (str, "Names for the cameras after the first, with commas."),
    "detections_topic": (str, "Another detector's vision_msgs/Detection2DArray."),
    "autostart": (bool, "Become active unasked; false waits for a lifecycle manager."),
    "run_dir": (str, "A new folder to save the run in."),
    "page": (bool, "Serve the robot's page."),
    "page_host": (str, "Where the page listens; 0.0.0.0 is every network, and needs a password."),
    "page_password_file": (str, "A file with the page's password."),
    "record": (bool, "Record a bag."),
    "bag_dir": (str, "The folder to record the bag in."),
    "speed": (float, "Pace of a bag, video or photos; 0 is without pauses."),
    "loop": (bool, "Start a bag, video or photos again at their end."),
    "board_port": (str, "The sensor board's serial port; none for no board."),
    "radio": (str, "none, sx127x, rak3172 or rylr998."),
    "use_sim_time": (bool, "Take the time from /clock."),
}
ARGUMENTS = OPTIONS | {name: ("", description) for name, (_, description) in OVERRIDES.items()}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}  # as launch's conditions read them


def is_true(given: Mapping[str, str], name: str) -> bool:
    try:
        return _TRUTHS[given[name].lower()]
    except KeyError:
        raise WeedscoutError(f"{name} must be true or false, not {given[name]!r}") from None


def parameter_files(given: Mapping[str, str], default_file: Path) -> list[Path]:
    """The overrides are a file too, not a dict for launch_ros, which files it under /**.

    ROS ranks sections by where each first appears, so a /** in params_file would put them
    behind that file's later sections.
    """
    params_file = Path(given["params_file"] or default_file).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and drive on with the defaults
        raise WeedscoutError(f"params_file {params_file} does not exist")
    values = {name: _value(given, name) for name in OVERRIDES if given[name]}
    sections = {"/**/*": {"ros__parameters": values}} if values else {}
    # JSON is YAML in which text stays text.
    overrides = temporary_file(json.dumps(sections, ensure_ascii=False), ".yaml")
    return [readable_by_ros(params_file), overrides]


def remapping(given: Mapping[str, str]) -> list[str]:
    """Command-line arguments that make our nodes follow the robot's own drivers."""
    words = []
    for name, topic in (("odom_topic", ODOMETRY), ("fix_topic", FIX)):
        try:
            validate_topic_name(given[name])
        except InvalidTopicNameException:
            raise WeedscoutError(f"{name} must be a topic's name, not {given[name]!r}") from None
        if given[name] != topic:  # or it would outrank a SetRemap in an including launch file
            words += ["--ros-args", "--remap", f"{topic}:={given[name]}"]
    return words


@contextmanager
def stand_in(name: str, namespace: str, files: Sequence[Path]) -> Iterator[Node]:
    """A short-lived node with the parameters that the real one will get.

    Only ROS knows how its wildcards, its order of sections and its dialect of YAML work out.
    """
    context = rclpy.Context()
    arguments = [word for file in files for word in ("--params-file", str(file))]
    try:
        context.init(["--ros-args", *arguments], initialize_logging=False)
    except RuntimeError as error:
        raise WeedscoutError(f"cannot use params_file {files[0]}: {error}") from None
    try:
        node = Node(name, namespace=namespace, context=context, enable_rosout=False)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.shutdown()


def _value(given: Mapping[str, str], name: str) -> str | bool | float:
    kind, _ = OVERRIDES[name]
    if kind is bool:
        return is_true(given, name)
    try:
        return float(given[name]) if kind is float else given[name]
    except ValueError:
        raise WeedscoutError(f"{name} must be a number, not {given[name]!r}") from None
