"""A bag's images, each with the messages that were recorded from it to the next."""

from collections.abc import Collection, Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_core.bags.choosing import choose_topics, choose_transforms
from weed_core.bags.files import METADATA
from weed_core.bags.reader import BagReader
from weed_core.bags.records import Record
from weed_core.bags.transforms import mounting_from, plain, poses_around
from weed_core.bags.writer import TF_STATIC
from weed_core.common.errors import BadImageError
from weed_core.common.topics import FIX, IMAGE, ODOMETRY, stamp_ns_of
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
            if held:
                yield replace(held, messages=tuple(messages))
                messages = []
            held = frame
        if held:
            yield replace(held, messages=tuple(messages))
        if loss := self._bag.loss:
            yield BadImageError(
                f"{self.description} has lost messages: {loss}; {index + 1} images were left"
            )

    def _frame(self, record: Record, index: int) -> Frame:
        image = self._bag.message(record)
        if image is None:
            raise BadImageError("its message is damaged")
        pixels, frame_id = decode_message(image), image.header.frame_id
        stamp_ns = max(0, stamp_ns_of(image.header) + self._offset_ns)
        return Frame(pixels, index, stamp_ns, self.description, frame_id=frame_id)

    def _read_mounting(self) -> None:
        static = [topic for topic, name in self._transforms.items() if name == TF_STATIC]
        if not static or not (image := self._first(IMAGE)):
            return
        messages = filter(None, map(self._bag.message, self._bag.records(static)))
        camera, odometry, fix = image.header.frame_id, self._first(ODOMETRY), self._first(FIX)
        poses = poses_around(camera, (link for m in messages for link in m.transforms))
        base = odometry.child_frame_id if odometry else ""
        antenna = fix.header.frame_id if fix else ""
        self.mounting = mounting_from(poses, base, camera, antenna)
        if self.mounting and fix and plain(antenna) not in poses:
            self._warn(f"has no transform to the GNSS antenna's frame '{antenna}'")

    def _first(self, ours: str) -> Any:
        return self._bag.first(self.topics[ours]) if ours in self.topics else None

    def _warn(self, fact: str) -> None:
        if fact not in self.warning:
            self.warning += f", and {fact}" if self.warning else f"{self.description} {fact}"
