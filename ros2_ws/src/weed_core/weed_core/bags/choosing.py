"""Which of a bag's topics stands for each of ours."""

import re
from collections.abc import Collection, Iterable

from weed_core.bags.reader import CAMERA_INFO_KIND, BagReader
from weed_core.bags.records import Topic
from weed_core.bags.transforms import TF_KIND
from weed_core.bags.writer import TF, TF_STATIC
from weed_core.common.errors import WeedscoutError
from weed_core.common.topics import CAMERA_INFO, FIX, IMAGE, ODOMETRY, SENSORS, info_beside

_IMAGE_KINDS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# The type of each topic that comes with the frames.
KINDS = {
    CAMERA_INFO: CAMERA_INFO_KIND,
    ODOMETRY: "nav_msgs/msg/Odometry",
    FIX: "sensor_msgs/msg/NavSatFix",
    **{name: f"sensor_msgs/msg/{kind}" for name, (kind, _) in SENSORS.items()},
}
_NOT_A_CAMERAS = re.compile(r"/(camera/image_enhanced|weeds/image_annotated|depth)(/|$)")
_DEPTH_ENCODING = re.compile(r"16UC1|32FC1|compressedDepth")
_HOW_TO_CHOOSE = "Choose with --topic NAME, or with the camera node's parameter bag_topics."


def choose_topics(bag: BagReader, preferred: Collection[str]) -> dict[str, Topic]:
    """By our names. Only the images are sure to be there."""
    named = [_named(bag, name) for name in preferred if name.strip()]

    def choose(ours: str, found: list[Topic], expected: str = "") -> list[Topic]:
        kinds = _IMAGE_KINDS if ours == IMAGE else (KINDS[ours],)
        if wanted := {topic for topic in named if topic.kind in kinds}:
            return sorted(wanted)
        exact = [topic for topic in found if _plain(topic) == expected]
        return exact or [topic for topic in found if _plain(topic).endswith(f"/{ours}")] or found

    images = [topic for topic in bag.counts if topic.kind in _IMAGE_KINDS]
    image = _only(bag, {IMAGE: choose(IMAGE, _cameras(bag, images))}).get(IMAGE)
    if image is None:
        cause = f"{bag.loss}; " if bag.loss else ""
        raise WeedscoutError(f"{bag.path} has no camera images: {cause}{_contents(bag)}")

    # Another camera's calibration would be worse than none.
    foreign = set(map(_info_beside, images)) - {_info_beside(image)}
    usable = [topic for topic in bag.counts if _plain(topic) not in foreign]
    robot = _plain(image).removesuffix(IMAGE)
    choices = {}
    for ours, kind in KINDS.items():
        expected = _info_beside(image) if ours == CAMERA_INFO else robot + ours
        choices[ours] = choose(ours, [t for t in usable if t.kind == kind], expected)
    return {IMAGE: image, **_only(bag, choices)}


def choose_transforms(bag: BagReader, image: Topic) -> dict[Topic, str]:
    """Robots in namespaces of their own may use the same names for their frames."""
    chosen: dict[Topic, str] = {}
    for name in (TF, TF_STATIC):
        found = [t for t in bag.counts if t.kind == TF_KIND and _plain(t).endswith(name)]
        if len(found) > 1:
            found = [t for t in found if _plain(image).startswith(_namespace(t) + "/")]
        chosen |= dict.fromkeys(found, name)
    return chosen


def _named(bag: BagReader, name: str) -> Topic:
    for topic in bag.counts:
        if topic.name.strip("/") == name.strip().strip("/"):
            if topic.kind not in (*_IMAGE_KINDS, *KINDS.values()):
                raise WeedscoutError(f"{topic.name} carries {topic.kind}, which is not read")
            return topic
    raise WeedscoutError(f"{bag.path} has no messages on {name.strip()}: {_contents(bag)}")


def _cameras(bag: BagReader, images: list[Topic]) -> list[Topic]:
    """One topic for each camera: the raw one, where it was recorded compressed too."""
    cameras: dict[str, Topic] = {}
    for topic in sorted(images):
        if _plain(topic) in cameras or _NOT_A_CAMERAS.search(_plain(topic)):
            continue
        first = bag.first(topic)
        if not _DEPTH_ENCODING.search(getattr(first, "encoding", getattr(first, "format", ""))):
            cameras[_plain(topic)] = topic
    return list(cameras.values())


def _only(bag: BagReader, choices: dict[str, list[Topic]]) -> dict[str, Topic]:
    doubts = [f"for {ours} ({_names(found)})" for ours, found in choices.items() if len(found) > 1]
    if doubts:
        raise WeedscoutError(
            f"{bag.path} has several topics {' and '.join(doubts)}. {_HOW_TO_CHOOSE}"
        )
    return {ours: found[0] for ours, found in choices.items() if found}


def _plain(topic: Topic) -> str:
    return "/" + topic.name.lstrip("/").removesuffix("/compressed")


def _namespace(topic: Topic) -> str:
    return _plain(topic).rpartition("/")[0]


def _info_beside(image: Topic) -> str:
    return info_beside(_plain(image))


def _contents(bag: BagReader) -> str:
    return f"it holds {_names(bag.counts) or 'no messages'}"


def _names(topics: Iterable[Topic]) -> str:
    return ", ".join(sorted(topic.name for topic in topics))
