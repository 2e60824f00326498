"""What the station has yet to acknowledge. All but the opening is done within a transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from weed_core.telemetry.blocks import FINEST, Square, Sums
from weed_core.telemetry.codec import decode, encode, scope_of
from weed_core.telemetry.database import Clocks, LinkDatabase
from weed_core.telemetry.records import Alert, AlertBacklog, Block, Record, Run, Status

FORMAT_VERSION = 2  # which adds `patches`
_SCHEMA = """
CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value INTEGER);
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, folder TEXT, progress TEXT);
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT, scope INTEGER, number INTEGER,
    body BLOB, since_s REAL, UNIQUE (type, scope, number));
CREATE INDEX IF NOT EXISTS records_in_order ON records (type, id);
CREATE TABLE IF NOT EXISTS blocks (
    run INTEGER, x INTEGER, y INTEGER, changed_s REAL, stale_s REAL, sent_side INTEGER DEFAULT 0,
    block_m INTEGER, of_tiles INTEGER, revision INTEGER, planes TEXT, PRIMARY KEY (run, x, y));
CREATE TABLE IF NOT EXISTS patches (
    run INTEGER, number INTEGER, kind INTEGER, count INTEGER, score REAL, plant INTEGER, stamp REAL,
    is_placed INTEGER, latitude REAL, longitude REAL, x_m REAL, y_m REAL, travel_m REAL,
    PRIMARY KEY (run, number));
"""
# The station has them at some resolution, and the run's folder has everything.
_DETAIL_KEPT_S = 2 * 86400
_AT = "WHERE run = ? AND x = ? AND y = ?"


class Waiting(NamedTuple):
    id: int
    body: bytes
    since_s: float
    record: Record


class BlockState(NamedTuple):
    square: Square
    revision: int
    changed_s: float
    stale_s: float | None  # since when the station has lacked a change
    sent_side: int


class Outbox:
    def __init__(self, folder: Path, clocks: Clocks = Clocks()) -> None:  # noqa: B008
        self._book = LinkDatabase(
            folder / "outbox.db", _SCHEMA, FORMAT_VERSION, clocks, trusts_wall_clock=True
        )
        self.database: sqlite3.Connection
        self.current_run: int | None = None  # which goes before what earlier ones have left

    def now_s(self) -> float:
        return self._book.now_s()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._book.transaction() as self.database:
            yield

    def close(self) -> None:
        self._book.close()

    def next_number(self, name: str) -> int:
        last = self._one("SELECT value FROM counters WHERE name = ?", name) or 0
        self.database.execute("REPLACE INTO counters VALUES (?, ?)", (name, last + 1))
        return int(last + 1)

    def put(self, record: Record, number: int = 0, age_s: float = 0) -> None:
        """Replaces an unsent one of the same type, scope and number, and keeps its turn."""
        self.database.execute(
            "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?) "
            "ON CONFLICT (type, scope, number) DO UPDATE SET body = excluded.body",
            (type(record).__name__, scope_of(record), number, encode(record), self.now_s() - age_s),
        )

    def waiting(self, kind: type[Record], limit: int, newest_first: bool = False) -> list[Waiting]:
        order = "id DESC" if newest_first else "scope IS NOT :run, id"
        rows = self.database.execute(
            f"SELECT id, body, since_s, scope FROM records WHERE type = :type ORDER BY {order} "
            "LIMIT :limit",
            {"type": kind.__name__, "run": self.current_run, "limit": limit},
        )
        return [
            Waiting(number, body, since_s, self._aged(next(decode(body, scope)), since_s))
            for number, body, since_s, scope in rows.fetchall()
        ]

    def settle(self, waiting: Waiting) -> None:
        """The station has it. What has replaced it since goes to the back of the queue."""
        self.database.execute("DELETE FROM records WHERE id = ? AND body = ?", waiting[:2])
        if not isinstance(waiting.record, Alert):
            for row in self.database.execute(
                "SELECT type, scope, number, body FROM records WHERE id = ?", [waiting.id]
            ).fetchall():
                self.database.execute(
                    "REPLACE INTO records VALUES (NULL, ?, ?, ?, ?, ?)", (*row, self.now_s())
                )

    def sums(self, square: Square) -> Sums | None:
        query = f"SELECT block_m, of_tiles, revision, planes FROM blocks {_AT}"
        row = self.database.execute(query, square).fetchone()
        return Sums(*row) if row else None

    def put_sums(self, square: Square, sums: Sums) -> None:
        self.database.execute(
            "INSERT INTO blocks VALUES (?1, ?2, ?3, ?4, ?4, 0, ?5, ?6, ?7, ?8) "
            "ON CONFLICT (run, x, y) DO UPDATE "
            "SET changed_s = ?4, stale_s = coalesce(stale_s, ?4), revision = ?7, planes = ?8",
            (*square, self.now_s(), sums.block_m, sums.of_tiles, sums.revision, sums.planes),
        )

    def blocks(self) -> list[BlockState]:
        """Those that are stale, or could be finer."""
        rows = self.database.execute(
            "SELECT run, x, y, revision, changed_s, stale_s, sent_side FROM blocks "
            "WHERE stale_s IS NOT NULL OR sent_side < ?",
            [FINEST],
        )
        return [BlockState(Square(*row[:3]), *row[3:]) for row in rows]

    def map_revision(self, run: int) -> int:
        return self._one("SELECT sum(revision) FROM blocks WHERE run = ?", run) or 0

    def settle_block(self, block: Block, sent_s: float) -> None:
        self.database.execute(
            "UPDATE blocks SET sent_side = ?, "
            f"stale_s = CASE WHEN revision = ? THEN NULL ELSE ? END {_AT}",
            (block.side, block.revision, sent_s, block.run, block.column, block.row),
        )

    def forget_run(self, run: int) -> None:
        """It has been read to its end."""
        self.database.execute("DELETE FROM runs WHERE id = ?", [run])
        self.database.execute("DELETE FROM patches WHERE run = ?", [run])
        self.database.execute(
            "DELETE FROM blocks WHERE stale_s IS NULL AND run NOT IN (SELECT id FROM runs) "
            "AND (changed_s < ? OR sent_side = ?)",
            (self.now_s() - _DETAIL_KEPT_S, FINEST),
        )

    def count_waiting(self) -> tuple[int, int]:
        """Records, and blocks that the station has not as they are."""
        stale = self._one("SELECT count(stale_s) FROM blocks")
        return self._one("SELECT count(*) FROM records"), stale

    def _aged(self, record: Record, since_s: float) -> Record:
        if isinstance(record, Status | Run | Alert | AlertBacklog):
            return replace(record, age_s=max(0, round(self.now_s() - since_s)))
        return record

    def _one(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row[0] if row else None
