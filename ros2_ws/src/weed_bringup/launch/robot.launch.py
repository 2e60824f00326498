"""The robot: one process by default, or one for each node with composed:=false."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from launch import LaunchContext, LaunchDescription
from weed_bringup.arguments import ARGUMENTS
from weed_bringup.programs import programs
from weed_core.common.errors import WeedscoutError

# Launch kills a node 5 s after this, which by default is 5 s.
_TIME_TO_SAVE_S = "20"


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # A launch file that includes this one may have pushed a namespace of its own.
    namespace = make_namespace_absolute(
        prefix_namespace(given.get("ros_namespace"), given["namespace"] or None)
    )
    return [
        Node(
            package=program.package,
            executable=program.executable,
            name=program.name,
            namespace=namespace,
            parameters=program.parameters,
            arguments=program.arguments,
            output="screen",
            on_exit=_end_all if program.is_vital else None,
            sigterm_timeout=given.get("sigterm_timeout", _TIME_TO_SAVE_S),
        )
        for program in programs(given, namespace or "/", get_logger("weedscout").warning)
    ]


def _end_all(event: ProcessExited, context: LaunchContext) -> Shutdown:
    """Only an exception makes `ros2 launch` itself exit with a failure."""
    if event.returncode and not context.is_shutdown:
        raise WeedscoutError(f"{event.process_name} failed: see its message above")
    return Shutdown()
