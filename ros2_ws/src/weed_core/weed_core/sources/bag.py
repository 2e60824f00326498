"""A bag's images, each with the messages that were recorded from it to the next."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_core.bags.choosing import choose_topics, choose_transforms
from weed_core.bags.files import METADATA
from weed_core.bags.reader import BagReader
from weed_core.bags.records import Record
from weed_core.bags.transforms import mounting_from, plain, poses_around
from weed_core.bags.writer import TF, TF_STATIC
from weed_core.common.clocks import ClockAligner
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.topics import (
    CAMERA_INFO,
    FIX,
    IMAGE,
    ODOMETRY,
    STAMP_OFFSET_SUFFIX,
    stamp_ns_of,
)
from weed_core.geometry.calibration import allow_for_rectifying
from weed_core.imaging.frame import Frame
from weed_core.sources.base import Source
from weed_core.sources.messages import decode_message


class Bag(Source):
    live = False

    def __init__(
        self, path: Path, preferred_topics: Collection[str] = (), stamp_offset_s: float = 0.0
    ) -> None:
        self._offset_ns = round(stamp_offset_s * 1e9)
        self._bag = bag = BagReader(path)
        self.description = str(bag.path)
        try:
            self.topics = choose_topics(bag, preferred_topics)  # by our names
        except BaseException:
            bag.close()
            raise
        self.length = bag.counts[self.topics[IMAGE]]
        self._names = {topic: ours for ours, topic in self.topics.items()}
        self.carried = set(self.topics) - {IMAGE}
        self._transforms = choose_transforms(bag, self.topics[IMAGE])
        self._read_mounting()
        self._clocks = ClockAligner()
        has_live_offset = any(topic.name.endswith(STAMP_OFFSET_SUFFIX) for topic in bag.counts)
        self._clocks.has_user_offset = has_live_offset or bool(stamp_offset_s)
        if bag.is_unfinished and not bag.loss:
            self._warn(f"has no usable {METADATA}, so its recording may have been cut short")
        self._coming = self._frames()

    def carry_transforms(self) -> None:
        self._names |= self._transforms
        self.carried = set(self._names.values()) - {IMAGE}

    def read(self) -> Frame | None:
        item = next(self._coming, None)
        if isinstance(item, BadImageError):
            raise item
        return item

    def close(self) -> None:
        self._coming.close()
        self._bag.close()

    def _frames(self) -> Generator[Frame | BadImageError, None, None]:
        """A frame is held until the next has decoded, so a bad image's messages stay with it."""
        held: Frame | None = None
        messages: list[tuple[str, Any]] = []
        index = -1
        for record in self._bag.records(self._names):
            name = self._names[record.topic]
            if name != IMAGE:
                if message := self._bag.message(record):
                    self._note(name, message, record.time_ns)
                    messages.append((name, message))
                else:
                    self._warn(f"has damaged messages on {record.topic.name}")
                continue
            index += 1
            try:
                frame = self._frame(record, index)
            except BadImageError as error:
                yield BadImageError(f"frame {index} of {self.description}: {error}")
                continue
            self._clocks.note(IMAGE, frame.stamp_ns, record.time_ns)
            if held:
                yield replace(held, messages=tuple(self._aligned(messages)))
                messages = []
            held = frame
        if held:
            yield replace(held, messages=tuple(self._aligned(messages)))
        if loss := self._bag.loss:
            yield BadImageError(
                f"{self.description} has lost messages: {loss}; {index + 1} images were left"
            )

    def _note(self, name: str, message: Any, time_ns: int) -> None:
        if name == CAMERA_INFO:
            allow_for_rectifying(message, self.topics[IMAGE].name)
        elif name not in (TF, TF_STATIC):
            self._clocks.note(name, stamp_ns_of(message.header), time_ns)

    def _aligned(self, messages: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for name, message in messages:
            if name in (TF, TF_STATIC):
                yield name, message
            else:
                yield from self._clocks.aligned(name, message)

    def _frame(self, record: Record, index: int) -> Frame:
        image = self._bag.message(record)
        if image is None:
            raise BadImageError("its message is damaged")
        pixels, frame_id = decode_message(image), image.header.frame_id
        stamp_ns = max(0, stamp_ns_of(image.header) + self._offset_ns)
        return Frame(pixels, index, stamp_ns, self.description, frame_id=frame_id)

    def _read_mounting(self) -> None:
        static = [topic for topic, name in self._transforms.items() if name == TF_STATIC]
        if not (image := self._first(IMAGE)):
            return
        messages = filter(None, map(self._bag.message, self._bag.records(static)))
        camera, odometry, fix = image.header.frame_id, self._first(ODOMETRY), self._first(FIX)
        poses = poses_around(camera, (link for m in messages for link in m.transforms))
        base = odometry.child_frame_id if odometry else ""
        antenna = fix.header.frame_id if fix else ""
        try:
            self.mounting = mounting_from(poses, base, camera, antenna)
        except WeedscoutError as error:
            self.mounting_fault = f"{error}, and camera_height_m does not stand in for it"
        if self.mounting and fix and plain(antenna) not in poses:
            self._warn(f"has no transform to the GNSS antenna's frame '{antenna}'")

    def _first(self, ours: str) -> Any:
        return self._bag.first(self.topics[ours]) if ours in self.topics else None

    def _warn(self, fact: str) -> None:
        if fact not in self.warning:
            self.warning += f", and {fact}" if self.warning else f"{self.description} {fact}"
