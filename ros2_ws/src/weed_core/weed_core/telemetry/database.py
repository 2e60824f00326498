"""A small SQLite file for one program, with a clock that runs on across restarts."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import WeedscoutError

_LONGEST_REST_S = 365 * 86400


class StorageError(WeedscoutError):
    """Nothing was changed. Trying again may work, once the disk has room."""


class Clocks(NamedTuple):
    since_boot_s: Callable[[], float] = time.monotonic
    wall_s: Callable[[], float] = time.time


class LinkDatabase:
    """Across a reboot its clock adds only the time that has certainly passed.

    With `trusts_wall_clock` it adds what the wall clock says, where that is more.
    """

    def __init__(
        self, path: Path, schema: str, version: int, clocks: Clocks, trusts_wall_clock: bool
    ) -> None:
        self._path, self._damaged, self._clocks = path, path.with_suffix(".damaged"), clocks
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explaining():
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                last = self._prepare(schema, version)
            except BaseException:
                self.close()
                raise
        self.has_forgotten = last is None and self._damaged.exists()
        up_s, wall_s = clocks.since_boot_s(), clocks.wall_s()
        last_s, last_up_s, last_wall_s = last or (0.0, up_s, wall_s)
        rest_s = up_s - last_up_s if up_s >= last_up_s else up_s
        if trusts_wall_clock and wall_s - last_wall_s < _LONGEST_REST_S:
            rest_s = max(rest_s, wall_s - last_wall_s)
        self._offset_s: float = last_s + rest_s - up_s

    def now_s(self) -> float:
        return self._clocks.since_boot_s() + self._offset_s

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What it changes is on disk at its end, or not at all."""
        with self._explaining(), self._database as database:
            changes = database.total_changes
            yield database
            if database.total_changes != changes:
                times = self.now_s(), self._clocks.since_boot_s(), self._clocks.wall_s()
                database.execute("REPLACE INTO clock VALUES (0, ?, ?, ?)", times)

    def close(self) -> None:
        self._database.close()

    def _prepare(self, schema: str, version: int) -> tuple[float, ...] | None:
        database = self._database
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if database.execute("PRAGMA user_version").fetchone()[0] > version:
            raise StorageError(f"{self._path} is from a later weedscout: upgrade to open it")
        database.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; BEGIN; {schema}
            CREATE TABLE IF NOT EXISTS clock (id INTEGER PRIMARY KEY, now_s, since_boot_s, wall_s);
            PRAGMA user_version = {version}; COMMIT;"""
        )
        last = database.execute("SELECT now_s, since_boot_s, wall_s FROM clock").fetchone()
        return tuple(last) if last else None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # the other causes have subclasses
                self.close()
                self._path.replace(self._damaged)
                raise StorageError(f"{self._path} is damaged, and will be begun anew") from error
            cause = "another program is using it" if "locked" in str(error) else error
            raise StorageError(f"cannot use {self._path}: {cause}") from error
