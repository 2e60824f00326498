"""A bag's images, each with the messages that were recorded from it to the next."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_core.bags.choosing import choose_topics, choose_transforms
from weed_core.bags.files import METADATA
from weed_core.bags.reader import BagReader
from weed_core.bags.records import Record
from weed_core.bags.transforms import find_mounting, plain, poses_around
from weed_core.common.cameras import FIRST_CAMERA, camera_of, under
from weed_core.common.clocks import ClockAligner
from weed_core.common.errors import BadImageError
from weed_core.common.topics import (
    CAMERA_INFO,
    FIX,
    IMAGE,
    ODOMETRY,
    STAMP_OFFSET_SUFFIX,
    TF,
    TF_STATIC,
    stamp_ns_of,
)
from weed_core.geometry.calibration import allow_for_rectifying
from weed_core.imaging.frame import Frame
from weed_core.sources.base import Source
from weed_core.sources.messages import decode_message


class Bag(Source):
    live = False

    def __init__(
        self,
        path: Path,
        preferred_topics: Collection[str] = (),
        stamp_offset_s: float = 0.0,
        extra_cameras: Sequence[str] | None = (),
    ) -> None:
        """`extra_cameras` are those that the caller can take; None is any."""
        self._offset_ns = round(stamp_offset_s * 1e9)
        self._bag = bag = BagReader(path)
        self.description = str(bag.path)
        try:
            self.topics = choose_topics(bag, preferred_topics, extra_cameras)  # by our names
        except BaseException:
            bag.close()
            raise
        self._cameras = {
            ours: camera for ours in self.topics if (camera := camera_of(ours, IMAGE)) is not None
        }
        self.length = sum(bag.counts[self.topics[ours]] for ours in self._cameras)
        self._names = {topic: ours for ours, topic in self.topics.items()}
        self.carried = self.topics.keys() - self._cameras.keys()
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
        self.carried = set(self._names.values()) - self._cameras.keys()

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
        counts: Counter[str] = Counter()
        for record in self._bag.records(self._names):
            name = self._names[record.topic]
            if name not in self._cameras:
                if message := self._bag.message(record):
                    self._note(name, message, record.time_ns)
                    messages.append((name, message))
                else:
                    self._warn(f"has damaged messages on {record.topic.name}")
                continue
            index = counts[name]
            counts[name] += 1
            try:
                frame = self._frame(record, index, self._cameras[name])
            except BadImageError as error:
                yield BadImageError(f"frame {index} of {self.description}: {error}")
                continue
            if name == IMAGE:
                self._clocks.note(IMAGE, frame.stamp_ns, record.time_ns)
            if held:
                yield replace(held, messages=tuple(self._aligned(messages)))
                messages = []
            held = frame
        if held:
            yield replace(held, messages=tuple(self._aligned(messages)))
        if loss := self._bag.loss:
            yield BadImageError(
                f"{self.description} has lost messages: {loss}; {counts.total()} images were left"
            )

    def _note(self, name: str, message: Any, time_ns: int) -> None:
        if (camera := camera_of(name, CAMERA_INFO)) is not None:
            allow_for_rectifying(message, self.topics[under(camera, IMAGE)].name)
        elif name not in (TF, TF_STATIC):
            self._clocks.note(name, stamp_ns_of(message.header), time_ns)

    def _aligned(self, messages: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for name, message in messages:
            if name in (TF, TF_STATIC) or camera_of(name, CAMERA_INFO):
                yield name, message
            else:
                yield from self._clocks.aligned(name, message)

    def _frame(self, record: Record, index: int, camera: str) -> Frame:
        image = self._bag.message(record)
        if image is None:
            raise BadImageError("its message is damaged")
        pixels, frame_id = decode_message(image), image.header.frame_id
        stamp_ns = max(0, stamp_ns_of(image.header) + self._offset_ns)
        is_last = index + 1 == self._bag.counts[record.topic]
        return Frame(
            pixels,
            index,
            stamp_ns,
            self.description,
            frame_id=frame_id,
            camera=camera,
            is_last=is_last,
        )

    def _read_mounting(self) -> None:
        static = [topic for topic, name in self._transforms.items() if name == TF_STATIC]
        messages = filter(None, map(self._bag.message, self._bag.records(static)))
        links = [link for message in messages for link in message.transforms]
        odometry, fix = self._first(ODOMETRY), self._first(FIX)
        base = odometry.child_frame_id if odometry else ""
        antenna = fix.header.frame_id if fix else ""
        images = {camera: self._first(ours) for ours, camera in self._cameras.items()}
        frames = {camera: i.header.frame_id if i else "" for camera, i in images.items()}
        found = {name: find_mounting(links, base, frame, antenna) for name, frame in frames.items()}
        self.mounting, self.mounting_fault = found.pop(FIRST_CAMERA)
        self.extra_cameras = found
        is_known = fix and not self.mounting_fault
        if is_known and plain(antenna) not in poses_around(frames[FIRST_CAMERA], links):
            self._warn(f"has no transform to the GNSS antenna's frame '{antenna}'")

    def _first(self, ours: str) -> Any:
        return self._bag.first(self.topics[ours]) if ours in self.topics else None

    def _warn(self, fact: str) -> None:
        if fact not in self.warning:
            self.warning += f", and {fact}" if self.warning else f"{self.description} {fact}"
