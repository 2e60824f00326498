"""Which programs the launch arguments ask for."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes

from weed_bringup.arguments import is_true, parameter_files, remapping, stand_in
from weed_bringup.frames import mount_arguments, prefix_of
from weed_core.common.cameras import FIRST_CAMERA, camera_names, frame_for
from weed_core.common.errors import WeedscoutError
from weed_core.common.files import temporary_file
from weed_core.geometry.mounting import Mounting
from weed_core.robot.node_settings import CameraSettings, MapperSettings, PageSettings
from weed_perception import NODE_NAMES
from weed_perception.runtime.optional_nodes import OPTIONAL_NODES
from weed_perception.runtime.parameters import declare, inherit


@dataclass(frozen=True)
class Program:
    package: str
    executable: str
    parameters: Sequence[Path | Mapping[str, str | bool]] = ()
    arguments: Sequence[str] = ()
    name: str | None = None
    is_vital: bool = False  # when it ends, all end


def programs(
    given: Mapping[str, str], namespace: str, warn: Callable[[str], None]
) -> list[Program]:
    share = get_package_share_path("weed_bringup")
    files = parameter_files(given, share / "config" / "robot.yaml")
    with stand_in("mapper", namespace, files) as mapper:
        settings = declare(mapper, MapperSettings)
    with stand_in("camera", namespace, files) as first:
        frame_id = declare(first, CameraSettings).frame_id
        mounts = mount_arguments(declare(first, Mounting), frame_id, FIRST_CAMERA)
        clock = [{"use_sim_time": True}] if first.get_parameter("use_sim_time").value else []
        for name in camera_names(settings.extra_cameras)[1:]:
            with stand_in("camera", f"{namespace.rstrip('/')}/{name}", files) as camera:
                inherit(camera, first)
                own_frame = frame_for(name, frame_id, declare(camera, CameraSettings).frame_id)
                mounts |= mount_arguments(declare(camera, Mounting), own_frame, name)
    names = [name for name in NODE_NAMES if name != "classifier" or not settings.detections_topic]
    chosen = _robot(is_true(given, "composed"), names, namespace, files, remapping(given))
    with stand_in("page", namespace, files) as page:
        if declare(page, PageSettings).page:  # the robot drives on without it
            chosen.append(Program("weed_bringup", "page", files))
    if is_true(given, "mount_tf") and mounts:
        if advice := _what_to_install("tf2_ros"):  # the mapper needs no TF, so the robot drives on
            warn(f"The camera's mount is not on TF: {advice}")
        else:
            chosen += [
                Program("tf2_ros", "static_transform_publisher", clock, arguments, name)
                for name, arguments in mounts.items()
            ]
    if is_true(given, "rviz"):
        chosen += _viewers(share, prefix_of(frame_id), clock)
    return chosen


def _robot(
    composed: bool,
    names: list[str],
    namespace: str,
    files: Sequence[Path],
    arguments: Sequence[str],
) -> list[Program]:
    if composed:
        return [Program("weed_bringup", "robot", files, arguments, is_vital=True)]
    for name, is_wanted in OPTIONAL_NODES.items():
        with stand_in(name, namespace, files) as node:
            names += [name] if is_wanted(node) else []
    return [Program("weed_perception", name, files, arguments, is_vital=True) for name in names]


def _viewers(share: Path, prefix: str, clock: Sequence[Mapping[str, bool]]) -> list[Program]:
    if advice := _what_to_install("rviz2", "robot_state_publisher"):
        raise WeedscoutError(f"rviz:=true cannot start: {advice}")
    # Importing opencv-python points these at its own Qt, which RViz would inherit and not start on.
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if "cv2" in Path(os.environ.get(name, "")).parts:
            del os.environ[name]
    urdf = (share / "urdf" / "robot.urdf").read_text(encoding="utf-8")
    model = {"robot_description": urdf, "frame_prefix": prefix}
    config = _with_prefix(share / "rviz" / "robot.rviz", prefix)
    return [
        Program("robot_state_publisher", "robot_state_publisher", [model, *clock]),
        Program("rviz2", "rviz2", clock, ["-d", str(config)]),
    ]


def _with_prefix(config: Path, prefix: str) -> Path:
    if not prefix:
        return config
    text = config.read_text(encoding="utf-8")
    for key, shipped, wanted in (
        ("Fixed Frame", "odom", f"{prefix}odom"),
        ("Target Frame", "base_link", f"{prefix}base_link"),
        ("TF Prefix", '""', prefix.removesuffix("/")),
    ):
        text = text.replace(f"{key}: {shipped}", f"{key}: {json.dumps(wanted)}")
    return temporary_file(text, ".rviz")


def _what_to_install(*packages: str) -> str:
    """Empty where all are there."""
    installed, distro = get_packages_with_prefixes(), os.environ.get("ROS_DISTRO", "jazzy")
    missing = [
        f"ros-{distro}-{name.replace('_', '-')}" for name in packages if name not in installed
    ]
    return f"install {' and '.join(missing)} with apt" if missing else ""
