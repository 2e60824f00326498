"""The robot: one process by default, or one for each node with composed:=false."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from weed_bringup.robot import NODES

# Arguments that, where they are given, replace the parameter of the same name in params_file.
OVERRIDES = {
    "source": (str, "A camera, stream URL, GStreamer pipeline, video, photos or topic:NAME."),
    "model": (str, "A model file, or the name of a shipped model."),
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
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in OVERRIDES.items()
        if given[name]
    }
    if IfCondition(LaunchConfiguration("composed")).evaluate(context):
        executables = [("weed_bringup", "robot")]
    else:
        executables = [("weed_perception", name) for name in NODES]
    return [
        Node(
            package=package,
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=[params_file, overrides] if overrides else [params_file],
            output="screen",
            on_exit=Shutdown(),
        )
        for package, executable in executables
    ]
