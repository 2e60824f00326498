"""One file of a bag: read by its index if it is whole, and else from its start to the damage."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from weed_core.bags.files import format_of
from weed_core.bags.records import MAX_RECORD_BYTES, Record, Topic
from weed_core.bags.salvage import salvage_mcap, salvage_ros1
from weed_core.bags.salvage_sqlite import salvage_sqlite

_SALVAGE = {"mcap": salvage_mcap, "bag": salvage_ros1, "db3": salvage_sqlite}


class StorageFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = format_of(path) or ""
        self.is_damaged = False
        self._closing = ExitStack()
        self._opened: Any = None
        try:
            self.counts = self._count_rows() if self.format == "db3" else self._count_indexed()
        except Exception:  # what the readers raise on damage has no common type
            self.is_damaged = True
            self.counts = Counter(record.topic for record in _SALVAGE[self.format](path))
        self._has_index = not self.is_damaged

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        due = Counter({topic: self.counts[topic] for topic in topics})
        given = Counter[Topic]()
        if self._has_index and due.total():
            with suppress(Exception):  # as above
                for record in self._rows(topics) if self.format == "db3" else self._indexed(topics):
                    given[record.topic] += 1
                    yield record
        # Damage may show only now. rosbags also gives up on some whole MCAP files with no index.
        if missing := (due - given).total():
            for record in _SALVAGE[self.format](self.path):
                given[record.topic] -= 1
                if record.topic in due and given[record.topic] < 0:
                    yield record
                    if not (missing := missing - 1):
                        return
            self.is_damaged = True

    def close(self) -> None:
        """Reading opens it again."""
        self._opened = None
        self._closing.close()

    def _reader(self) -> Any:
        return (rosbag1 if self.format == "bag" else rosbag2).Reader(self.path)

    def _count_indexed(self) -> Counter[Topic]:
        counts = Counter[Topic]()
        with self._reader() as reader:
            chunks = reader.storage.chunks if self.format == "mcap" else ()
            if any(chunk.uncompressed_size > MAX_RECORD_BYTES for chunk in chunks):
                raise MemoryError  # rosbags would unpack it whole; salvaging stops at the limit
            for connection in reader.connections:
                counts[Topic(connection.topic, connection.msgtype)] += connection.msgcount
        return +counts

    def _indexed(self, topics: Collection[Topic]) -> Iterator[Record]:
        # Opening parses the whole index, and choosing the topics starts to read several times.
        self._opened = reader = self._opened or self._closing.enter_context(self._reader())
        wanted = [c for c in reader.connections if Topic(c.topic, c.msgtype) in topics]
        for connection, time_ns, content in reader.messages(wanted):
            yield Record(Topic(connection.topic, connection.msgtype), time_ns, content)

    def _database(self) -> closing[sqlite3.Connection]:
        """Not through rosbags, which cannot open a path with # or ?, nor tell a damaged index."""
        address = f"{self.path.resolve().as_uri()}?immutable=1"
        return closing(sqlite3.connect(address, uri=True, check_same_thread=False))

    def _count_rows(self) -> Counter[Topic]:
        """Walks the table and its index, so that damage to either shows now."""
        with self._database() as database:
            topics = _topics_in(database)
            ids = database.execute("SELECT topic_id FROM messages ORDER BY timestamp")
            return Counter(topics[topic_id] for (topic_id,) in ids)

    def _rows(self, topics: Collection[Topic]) -> Iterator[Record]:
        with self._database() as database:
            wanted = {key: topic for key, topic in _topics_in(database).items() if topic in topics}
            query = (
                "SELECT topic_id, timestamp, data FROM messages "
                f"WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY timestamp, id"
            )
            for topic_id, time_ns, content in database.execute(query, list(wanted)):
                yield Record(wanted[topic_id], time_ns, content)


def _topics_in(database: sqlite3.Connection) -> dict[int, Topic]:
    rows = database.execute("SELECT id, name, type FROM topics")
    return {key: Topic(name, kind) for key, name, kind in rows}
