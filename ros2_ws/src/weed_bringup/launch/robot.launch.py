"""The robot: one process by default, or one for each node with composed:=false."""

import atexit
import json
import tempfile
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from weed_perception import NODE_NAMES

# Arguments that, where they are given, replace the parameter of the same name in params_file.
OVERRIDES = {
    "source": (str, "A camera, stream URL, GStreamer pipeline, video, photos or topic:NAME."),
    "model": (str, "A model file, or the name of a shipped model."),
    "crop": (str, "This field's crops, with commas."),
    "watch": (str, "Species to report even when in doubt, with commas."),
    "calibration": (str, "A camera calibration YAML file."),
    "run_dir": (str, "A new folder to save the detections in."),
    "loop": (bool, "Start a video or photos again at their end."),
    "use_sim_time": (bool, "Take the time from /clock."),
}


def generate_launch_description() -> LaunchDescription:
    defaults = Path(get_package_share_directory("weed_bringup"), "config", "robot.yaml")
    arguments = {
        "params_file": (str(defaults), "Parameters; those that it omits keep their defaults."),
        "composed": ("true", "Run all nodes in one process."),
        "namespace": ("", "A namespace for all nodes and topics."),
        **{name: ("", description) for name, (_, description) in OVERRIDES.items()},
    }
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_processes)])


def _processes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and drive on with the defaults
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    parameters = [params_file, _overrides_file(context)]
    if _is_true("composed", context):
        executables = [("weed_bringup", "robot")]
    else:
        executables = [("weed_perception", name) for name in NODE_NAMES]
    return [
        Node(
            package=package,
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=parameters,
            output="screen",
            on_exit=Shutdown(),
        )
        for package, executable in executables
    ]


def _overrides_file(context: LaunchContext) -> Path:
    """Not a dict for launch_ros, which files it under /**.

    ROS ranks sections by where each first appears, so a /** in params_file would put these
    behind that file's later sections.
    """
    given = context.launch_configurations
    values = {
        name: _is_true(name, context) if kind is bool else given[name]
        for name, (kind, _) in OVERRIDES.items()
        if given[name]
    }
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".yaml", delete=False) as file:
        sections = {"/**/*": {"ros__parameters": values}} if values else {}
        json.dump(sections, file, ensure_ascii=False)  # JSON is YAML in which text stays text
    atexit.register(Path(file.name).unlink)
    return Path(file.name)


def _is_true(name: str, context: LaunchContext) -> bool:
    return bool(IfCondition(LaunchConfiguration(name)).evaluate(context))
