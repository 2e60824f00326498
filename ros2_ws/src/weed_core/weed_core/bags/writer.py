"""Writing a rosbag2 folder in MCAP, as `ros2 bag` reads it."""

import os
from pathlib import Path
from typing import Any, cast

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter

from weed_core.bags.building import TYPES, serialized
from weed_core.common.topics import IMAGE, TF_STATIC

JPEG_IMAGE = f"{IMAGE}/compressed"

_NO_LIMIT = QosTime(0, 0)
_RELIABLE = Qos(
    history=QosHistory.KEEP_LAST,
    depth=10,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.VOLATILE,
    deadline=_NO_LIMIT,
    lifespan=_NO_LIMIT,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NO_LIMIT,
    avoid_ros_namespace_conventions=False,
)
# A player offers what the bag says, and TF listeners accept only this on /tf_static.
_LATCHED = _RELIABLE._replace(durability=QosDurability.TRANSIENT_LOCAL)


class BagWriter:
    """`folder` is new or empty. Topics that do not start with a slash go into `namespace`."""

    def __init__(self, folder: Path, namespace: str = "/") -> None:
        if folder.exists():
            folder.rmdir()  # rosbags insists on making it
        self._namespace = namespace.rstrip("/")
        self._connections: dict[str, Connection] = {}
        self._writer = Writer(folder, version=9, storage_plugin=StoragePlugin.MCAP)
        # Chunk by chunk, inside the file: whole-file compression would happen only on closing.
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._storage = cast(McapWriter, self._writer.storage)

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        """`time_ns` is when the message arrived, which is when a player sends it."""
        self.write_serialized(topic, time_ns, *serialized(message))

    def write_serialized(
        self, topic: str, time_ns: int, kind: str, content: bytes | memoryview
    ) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic if topic.startswith("/") else f"{self._namespace}/{topic}",
                kind,
                typestore=TYPES,
                offered_qos_profiles=[_LATCHED if topic == TF_STATIC else _RELIABLE],
            )
        self._writer.write(self._connections[topic], time_ns, content)

    def sync(self) -> None:
        """Puts all that was written on the disk. rosbags alone waits for a megabyte."""
        if self._storage.chunk.msgs:
            self._storage.close_chunk()
        self._storage.bio.flush()
        os.fsync(self._storage.bio.fileno())

    def close(self) -> None:
        """Adds the index and metadata.yaml."""
        try:
            self._writer.close()
        finally:
            self._writer.abort()
