"""A bag's messages, whatever its format, files and compression. The bag is never written to."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from weed_core.bags.files import METADATA, PACKED, storage_files
from weed_core.bags.records import MAX_RECORD_BYTES, Record, Topic, zstd
from weed_core.bags.storage import StorageFile
from weed_core.bags.transforms import TF_KIND
from weed_core.common.errors import WeedscoutError
from weed_core.common.topics import stamp_ns_of

CAMERA_INFO_KIND = "sensor_msgs/msg/CameraInfo"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no ROS 2 message starts like this
_MAX_METADATA_BYTES = 10_000_000


class BagReader:
    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == METADATA else path
        paths = storage_files(path) if path.is_dir() else [path]
        if not paths:
            raise WeedscoutError(f"{path} holds no .mcap, .db3 or .bag file")
        self._scratch: TemporaryDirectory[str] | None = None
        self._files = [StorageFile(self._readable(file)) for file in paths]
        self._is_ros1 = self._files[0].format == "bag"
        if any((file.format == "bag") != self._is_ros1 for file in self._files):
            raise WeedscoutError(f"{path} holds bags of both ROS 1 and ROS 2: name one file")
        self.counts = sum((file.counts for file in self._files), Counter[Topic]())
        is_folder = path.is_dir() and not self._is_ros1
        self._listed = _listed_files(path / METADATA) if is_folder else []
        self.is_unfinished = is_folder and not self._listed

    @property
    def loss(self) -> str:
        """Complete once all has been read."""
        present = {file.path.name for file in self._files}
        losses = [f"{name} is missing" for name in self._listed if name not in present]
        losses += [f"{f.path.name} is cut short or damaged" for f in self._files if f.is_damaged]
        return ", ".join(losses)

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        for file in self._files:
            yield from file.records(topics)
            if file is not self._files[0]:  # a bag may have more than a process can hold open
                file.close()

    def first(self, topic: Topic) -> Any:
        """None if no message on the topic can be read."""
        return next(filter(None, map(self.message, self.records([topic]))), None)

    def message(self, record: Record) -> Any:
        """With the fields of ROS 2 and a stamp, or None if it is damaged."""
        try:
            message = self._deserialise(record.content, record.topic.kind)
        except Exception:  # rosbags' generated code raises whatever the bytes lead it to
            return None
        if hasattr(message, "header") and stamp_ns_of(message.header) <= 0:
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(record.time_ns, 10**9)
        return message

    def close(self) -> None:
        for file in self._files:
            file.close()
        if self._scratch:
            self._scratch.cleanup()

    def _deserialise(self, content: bytes, kind: str) -> Any:
        """The types that we read are alike in every ROS 2, so a bag's definitions are not used."""
        if not self._is_ros1:
            if content[:4] == _ZSTD_MAGIC:
                content = zstd.ZstdDecompressor().decompress(content, MAX_RECORD_BYTES)
            return _types(Stores.ROS2_JAZZY).deserialize_cdr(content, kind)
        message = _types(Stores.ROS1_NOETIC).deserialize_ros1(content, kind)
        if kind != CAMERA_INFO_KIND:
            return message
        fields = {name.lower(): value for name, value in vars(message).items()}
        return _types(Stores.ROS2_JAZZY).types[kind](**fields)

    def _readable(self, path: Path) -> Path:
        """The file, or a temporary copy where it cannot be read as it lies."""
        log = path.with_name(f"{path.name}-wal")
        if path.suffix != PACKED and not (log.exists() and log.stat().st_size):
            return path
        self._scratch = self._scratch or TemporaryDirectory(prefix="weedscout-")
        copy = Path(self._scratch.name, path.name.removesuffix(PACKED))
        if path.suffix == PACKED:
            # What a cut file unpacks to is cut too, and is then reported as that.
            cut = suppress(EOFError, zstd.ZstdError)
            with zstd.open(path) as packed, copy.open("wb") as unpacked, cut:
                while block := packed.read1(2**20):
                    unpacked.write(block)
        else:  # the newest messages are still in SQLite's write-ahead log
            shutil.copyfile(path, copy)
            shutil.copyfile(log, copy.with_name(log.name))
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return copy


@cache
def _types(store: Stores) -> Typestore:
    types = get_typestore(store)
    if store == Stores.ROS1_NOETIC:
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_KIND))
    return types


def _listed_files(metadata: Path) -> list[str]:
    """Empty without usable metadata. The files themselves say everything else."""
    try:
        with metadata.open("rb") as file:
            about = yaml.safe_load(file.read(_MAX_METADATA_BYTES))["rosbag2_bagfile_information"]
        return [Path(name).name.removesuffix(PACKED) for name in about["relative_file_paths"]]
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        return []
