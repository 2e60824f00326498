"""Which of a bag's topics stands for each of ours."""

import re
from collections.abc import Collection, Iterable, Sequence

from weed_core.bags.reader import CAMERA_INFO_KIND, BagReader
from weed_core.bags.records import Topic
from weed_core.bags.transforms import TF_KIND
from weed_core.common.cameras import FIRST_CAMERA, MAX_CAMERAS, under
from weed_core.common.errors import WeedscoutError
from weed_core.common.topics import (
    CAMERA_INFO,
    FIX,
    IMAGE,
    ODOMETRY,
    SENSORS,
    TF,
    TF_STATIC,
    info_beside,
)

_IMAGE_KINDS = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# The type of each topic that comes with the frames.
KINDS = {
    CAMERA_INFO: CAMERA_INFO_KIND,
    ODOMETRY: "nav_msgs/msg/Odometry",
    FIX: "sensor_msgs/msg/NavSatFix",
    **{name: f"sensor_msgs/msg/{kind}" for name, (kind, _) in SENSORS.items()},
}
_NOT_A_CAMERAS = re.compile(
    r"/(camera/image_enhanced|weeds/(image_annotated|preview|still)|depth)(/|$)"
)
_DEPTH_ENCODING = re.compile(r"16UC1|32FC1|compressedDepth")
_HOW_TO_CHOOSE = "Choose with --topic NAME, or with the camera node's parameter bag_topics."


def choose_topics(
    bag: BagReader, preferred: Collection[str], extra_cameras: Sequence[str] | None = ()
) -> dict[str, Topic]:
    """By our names. Only the first camera's images are sure to be there.

    The bag's other cameras must be among `extra_cameras`, unless that is None.
    """
    named = [_named(bag, name) for name in preferred if name.strip()]

    def choose(ours: str, found: list[Topic], expected: str = "") -> list[Topic]:
        kinds = _IMAGE_KINDS if ours == IMAGE else (KINDS[ours],)
        if wanted := {topic for topic in named if topic.kind in kinds}:
            return sorted(wanted)
        exact = [topic for topic in found if _plain(topic) == expected]
        return exact or [topic for topic in found if _plain(topic).endswith(f"/{ours}")] or found

    images = [topic for topic in bag.counts if topic.kind in _IMAGE_KINDS]
    usual = choose(IMAGE, _cameras(bag, images))
    asked = list(dict.fromkeys(topic for topic in named if topic in images))
    first, others = (asked[:1], asked[1:]) if asked else _one_robots(bag, usual)
    image = _only(bag, {IMAGE: first}).get(IMAGE)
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
    infos = {_plain(topic): topic for topic in bag.counts if topic.kind == CAMERA_INFO_KIND}
    for camera, other in _name_cameras(bag, image, others, extra_cameras).items():
        choices[under(camera, IMAGE)] = [other]
        if info := infos.get(_info_beside(other)):
            choices[under(camera, CAMERA_INFO)] = [info]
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


def _one_robots(bag: BagReader, images: list[Topic]) -> tuple[list[Topic], list[Topic]]:
    """The first camera and the others, if they are named as our recorder names them."""
    if len(images) < 2:
        return images, []
    first, *others = sorted(images, key=lambda topic: len(_plain(topic)))
    ours = re.compile(rf"({re.escape(_plain(first).removesuffix(IMAGE))}\w+/){IMAGE}")
    odometry = [_plain(topic) for topic in bag.counts if topic.kind == KINDS[ODOMETRY]]
    for other in others:
        # A namespace with odometry of its own is another robot's.
        if not (name := ours.fullmatch(_plain(other))) or any(
            t.startswith(name[1]) for t in odometry
        ):
            return images, []
    return [first], sorted(others)


def _name_cameras(
    bag: BagReader, first: Topic, others: list[Topic], wanted: Sequence[str] | None
) -> dict[str, Topic]:
    """By the part in which their topics differ from the first's, or else in the wanted order."""
    if len(others) >= MAX_CAMERAS:
        raise WeedscoutError(f"{bag.path} has more than {MAX_CAMERAS} cameras. {_HOW_TO_CHOOSE}")
    cameras: dict[str, Topic] = {}
    for number, topic in enumerate(others, 2):
        parts = (part for part in _plain(topic).split("/") if part not in _plain(first).split("/"))
        name = next(parts, FIRST_CAMERA)
        is_usable = re.fullmatch(r"[A-Za-z]\w*", name) and name not in cameras
        cameras[name if is_usable else f"camera{number}"] = topic
    if wanted is None or cameras.keys() <= set(wanted):
        return cameras
    if len(wanted) == len(others):
        return dict(zip(wanted, others, strict=True))
    raise WeedscoutError(
        f"{bag.path} has several topics for {IMAGE} ({_names([first, *others])}). "
        f"{_HOW_TO_CHOOSE} The robot reads them all with extra_cameras:={','.join(cameras)}."
    )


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
