"""The middleware's settings in this environment, as ROS 2 Jazzy and Fast DDS 2.14 read them."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from weed_core.sources.v4l2_controls import CaptureSettings
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, NOT_SET_UP, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot

_RANGE, _PROFILES = "ROS_AUTOMATIC_DISCOVERY_RANGE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_KEEP_LOCAL = f"Keep it on this computer, where the robot is started: export {_RANGE}=LOCALHOST"
_DEFAULT_RMW = "rmw_fastrtps_cpp"
_MAX_DOMAIN = 232
_CLASHING_DOMAINS = range(102, 215)  # their ports are among those that Linux hands out
# A process takes under 1 MB by default, and one with a profile for images 64 MiB or more.
_LEAST_SHARED_MB, _CONTAINER_SHARED_MB = 10, 68
_BUFFER_FILE = "/etc/sysctl.d/60-weedscout.conf"


def check_dds(robot: Robot) -> Iterator[Finding]:
    rmw = os.environ.get("RMW_IMPLEMENTATION") or _DEFAULT_RMW
    yield _middleware(rmw)
    if "zenoh" in rmw:
        yield Finding("DDS", NOT_CHECKED, "Zenoh has settings of its own")
        return
    yield _discovery()
    yield _domain()
    if "fastrtps" in rmw:
        yield _profiles()
        yield _shared_memory(robot.root / "dev/shm")
    yield _socket_buffers(robot)


def _middleware(rmw: str) -> Finding:
    if not (prefixes := os.environ.get("AMENT_PREFIX_PATH")):
        remedy = "To run the robot from here: source env.sh"
        return Finding("ROS", NOT_SET_UP, "ROS is not sourced in this shell", remedy)
    index = "share/ament_index/resource_index/rmw_typesupport"
    installed = {path.name for p in prefixes.split(":") for path in Path(p, index).glob("*")}
    if rmw not in installed:
        remedy = f"Unset RMW_IMPLEMENTATION, or: sudo apt install ros-jazzy-{rmw.replace('_', '-')}"
        return Finding("ROS", FAILURE, f"the middleware {rmw} is not installed", remedy)
    if rmw != _DEFAULT_RMW:
        cause = f"weedscout is tuned and tested with {_DEFAULT_RMW}, not {rmw}"
        remedy = "Unless the robot's other nodes need it: unset RMW_IMPLEMENTATION"
        return Finding("ROS", WARNING, cause, remedy)
    return Finding("ROS", OK, f"the middleware is {rmw}")


def _discovery() -> Finding:
    check, reach = "DDS discovery", os.environ.get(_RANGE) or "SUBNET"
    if os.environ.get("ROS_LOCALHOST_ONLY") == "1":
        return Finding(check, OK, "this computer only, by ROS_LOCALHOST_ONLY")
    if reach == "LOCALHOST":
        peers = os.environ.get("ROS_STATIC_PEERS")
        return Finding(check, OK, f"this computer and {peers}" if peers else "this computer only")
    if reach == "OFF":
        cause = "it is off, so no odometry, fix or viewer reaches the robot"
        return Finding(check, FAILURE, cause, _KEEP_LOCAL)
    if reach in ("SUBNET", "SYSTEM_DEFAULT"):
        cause = "anyone on the network can watch the camera, change the model and send false plants"
        return Finding(check, WARNING, cause, _KEEP_LOCAL)
    cause = f"ROS does not know the range {reach!r}, and stays on this computer"
    return Finding(check, WARNING, cause, _KEEP_LOCAL)


def _domain() -> Finding:
    check, text = "DDS domain", os.environ.get("ROS_DOMAIN_ID") or "0"
    remedy = "Give all of the robot's programs the same one, up to 101: export ROS_DOMAIN_ID=42"
    if not (text.isascii() and text.isdecimal() and int(text) <= _MAX_DOMAIN):
        return Finding(check, FAILURE, f"{text!r} is not from 0 to {_MAX_DOMAIN}", remedy)
    if int(text) in _CLASHING_DOMAINS:
        return Finding(check, WARNING, f"other programs may take the ports of {text}", remedy)
    return Finding(check, OK, text)


def _profiles() -> Finding:
    check, name = "DDS profile", os.environ.get(_PROFILES)
    remedy = f"To use weedscout's own: unset {_PROFILES}"
    if name is None:
        return Finding(check, OK, "weedscout's own")
    try:
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.parse(name).iter()}
    except (OSError, ElementTree.ParseError) as error:
        cause = getattr(error, "strerror", error)
        return Finding(check, FAILURE, f"Fast DDS cannot read {name!r}: {cause}", remedy)
    if "heartbeatPeriod" not in tags:
        cause = f"{name} sets no heartbeatPeriod, so a viewer can hold up plants for 3 s"
        return Finding(check, WARNING, cause, f"Copy it from fastdds.xml. {remedy}")
    return Finding(check, OK, name)


def _shared_memory(folder: Path) -> Finding:
    check = "shared memory"
    remedy = "Start the container with --ipc=host or --shm-size=256m; on a host: fastdds shm clean"
    if not os.access(folder, os.W_OK):
        return Finding(check, WARNING, f"{folder} cannot be written, so DDS must use UDP", remedy)
    total_mb, _, free_mb = (size / 1e6 for size in shutil.disk_usage(folder))
    message = f"{folder} has {free_mb:.0f} of {total_mb:.0f} MB free"
    if free_mb < _LEAST_SHARED_MB:
        return Finding(check, WARNING, f"{message}, so DDS may have to use UDP", remedy)
    if total_mb < _CONTAINER_SHARED_MB:
        return Finding(check, WARNING, f"{message}: too little for a profile for images", remedy)
    return Finding(check, OK, message)


def _socket_buffers(robot: Robot) -> Finding:
    """Fast DDS asks for no size, so it gets the default."""
    check, asked = "socket buffers", robot[CaptureSettings]
    width, height = robot.measured("frame_size") or (asked.width, asked.height)
    try:
        size = int((robot.root / "proc/sys/net/core/rmem_default").read_text())
    except OSError:
        return Finding(check, NOT_CHECKED, "a container hides them", "Run the doctor on the host")
    message = f"{size / 1e6:.1f} MB, for frames of {3 * width * height / 1e6:.1f} MB"
    if size >= 3 * width * height:
        return Finding(check, OK, message)
    wanted = 2 ** (6 * width * height).bit_length()
    remedy = (
        f"printf 'net.core.rmem_%s={wanted}\\n' default max | sudo tee {_BUFFER_FILE} "
        f"&& sudo sysctl -p {_BUFFER_FILE}"
    )
    cause = f"{message}: images from another computer or container may stall"
    return Finding(check, WARNING, cause, f"If any come that way: {remedy}")
