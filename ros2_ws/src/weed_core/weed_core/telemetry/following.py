"""Reading runs into the outbox as they grow.

The place reached is stored together with what was read, so each line counts once, whenever either
the mapper or the link is stopped.
"""

import json
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.files import sync
from weed_core.common.journal import parse_line
from weed_core.common.run_files import SURVEY_FILE
from weed_core.mapping.records import PoseRecord, SurveyRecord, decode
from weed_core.runs.folders import run_id, watched_labels
from weed_core.runs.reading import read_description
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.tally import Progress, RunTally

_BATCH_BYTES = 1_000_000
# Its disk may only be unplugged.
_MISSING_AWAITED_S = 7 * 86400
# A longer step between stamps is taken for a clock's.
_LONGEST_STEP_S = 600
_DAMAGED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


class RunFollower:
    def __init__(self, outbox: Outbox, block_m: int) -> None:
        self._outbox, self._block_m = outbox, block_m
        self.fault = ""
        self._caught_up: set[int] = set()  # runs whose new lines have only just been written

    def follow(self, folder: Path) -> None:
        """Earlier runs are still read to their ends."""
        run = run_id(read_description(folder, []))
        with self._outbox.transaction():
            progress = json.dumps(asdict(Progress(self._block_m, self._outbox.now_s())))
            self._outbox.database.execute(
                "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", (run, str(folder), progress)
            )
        self._outbox.current_run = run

    def read_on(self) -> bool:
        """True if there may be more to read at once."""
        lengths, self.fault = [0], ""
        with self._outbox.transaction():
            for run, folder, stored in self._outbox.database.execute(
                "SELECT * FROM runs"
            ).fetchall():
                progress = Progress(**json.loads(stored))
                try:
                    lengths.append(self._read_on(run, Path(folder), progress))
                    is_over = not lengths[-1]
                except (OSError, WeedscoutError) as error:
                    self._caught_up.discard(run)
                    is_over = self._outbox.now_s() - progress.read_s > _MISSING_AWAITED_S
                    if run == self._outbox.current_run:
                        self.fault = f"the run's counts are not sent: {describe(error)}"
                if is_over and self._outbox.current_run not in (None, run):
                    self._outbox.forget_run(run)
        return max(lengths) > _BATCH_BYTES / 2

    def _read_on(self, run: int, folder: Path, progress: Progress) -> int:
        """Returns how many bytes it took."""
        description, path = read_description(folder, []), folder / SURVEY_FILE
        if run_id(description) != run:
            raise WeedscoutError(f"{folder} has been moved or deleted")
        length = sum(map(len, lines := _whole_lines(path, progress.offset)))
        is_live = run in self._caught_up
        if length <= _BATCH_BYTES / 2:
            self._caught_up.add(run)
        if not lines:
            return 0
        sync(path)  # or a power cut could leave the station with plants that the run has lost
        records = [decode(parse_line(line.decode(errors="replace"))) for line in lines]
        now_s = self._outbox.now_s()
        # Lines that waited, perhaps for a night, went on from where the last ones ended.
        took_s = now_s - progress.read_s if is_live else _stamped_s(records)
        if not (is_live or progress.offset):
            progress.read_s = now_s - took_s - max(0.0, time.time() - path.stat().st_mtime)
        age_s = 0.0 if is_live else max(0.0, now_s - progress.read_s)
        progress.read_s = min(now_s, progress.read_s + took_s)
        if progress.has_begun or not is_live:
            progress.elapsed_s += took_s
        tally = RunTally(self._outbox, run, progress, set(watched_labels([description])), age_s)
        for line, record in zip(lines, records, strict=True):
            progress.offset += len(line)
            with suppress(*_DAMAGED):
                tally.take(record)
        tally.finish()
        self._outbox.database.execute(
            "UPDATE runs SET progress = ? WHERE id = ?", (json.dumps(asdict(progress)), run)
        )
        return length


def _stamped_s(records: list[SurveyRecord | None]) -> float:
    """The poses' stamps rise steadily, unlike the plants'."""
    stamps = (record.stamp for record in records if isinstance(record, PoseRecord))
    steps = (b - a for a, b in pairwise(s for s in stamps if isinstance(s, int | float)))
    return sum(step for step in steps if 0 < step < _LONGEST_STEP_S)


def _whole_lines(path: Path, offset: int) -> list[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        return [line for line in file.readlines(_BATCH_BYTES) if line.endswith(b"\n")]
