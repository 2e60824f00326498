"""The names of a robot's cameras. The first has none, and each other one is a namespace."""

import re

from weed_core.common.errors import WeedscoutError

FIRST_CAMERA = ""
MAX_CAMERAS = 8
# A camera's ids start at its number times this.
IDS_PER_CAMERA = 10**12
_TAKEN = ("camera", "weeds", "sensors", "gps", "lora")


def camera_names(extra_cameras: str) -> list[str]:
    """All, from the parameter of that name."""
    names = [name for name in re.split(r"[\s,;]+", extra_cameras) if name]
    for name in names:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or name in _TAKEN:
            raise WeedscoutError(f"extra_cameras needs names such as left or cam_2, not {name!r}")
    if len(set(names)) < len(names) or len(names) >= MAX_CAMERAS:
        raise WeedscoutError(f"extra_cameras takes up to {MAX_CAMERAS - 1} different names")
    return [FIRST_CAMERA, *names]


def under(camera: str, name: str) -> str:
    """What a topic or node of the first camera is called for this one."""
    return f"{camera}/{name}" if camera else name


def camera_of(topic: str, name: str) -> str | None:
    """The camera for which `under` gives this topic, if there is one."""
    return topic.removesuffix(name).rstrip("/") if topic.endswith(name) else None


def frame_for(camera: str, first_frame: str, given: str = "") -> str:
    """A TF frame of its own: the one that is given, or one under the first camera's prefix."""
    if given not in ("", first_frame):
        return given
    prefix, slash, frame = first_frame.rpartition("/")
    return f"{prefix}{slash}{camera}_{frame}" if camera else first_frame


def camera_title(camera: str) -> str:
    return f"the camera {camera}" if camera else "the first camera"
