"""A spreadsheet with each photo's counts and cover."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from weed_core.common.files import write_atomically
from weed_core.common.labels import as_cell, as_unicode
from weed_core.common.roles import SUSPECTED, WEED
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Frame

Kind = tuple[str, str]  # a label and its role
_MEASURES = "count", "cover_percent"


class _Row(NamedTuple):
    frame: int
    file: str
    fault: str
    counts: Counter[Kind]
    cover: dict[Kind, float]


class PhotoTable:
    """Its columns are the labels that occur, so it is written at the end."""

    def __init__(self) -> None:
        self._rows: list[_Row] = []

    def add(self, frame: Frame, detections: Detections) -> None:
        counts = Counter(name[:2] for name in detections.names)
        file = as_unicode(frame.file or "")
        self._rows.append(_Row(frame.index, file, detections.fault, counts, detections.cover()))

    def write(self, path: Path) -> None:
        """Without photos it writes nothing."""
        if not self._rows:
            return
        kinds = sorted({kind for row in self._rows for kind in row.cover})
        groups = {"{}": kinds, "weed_{}": [kind for kind in kinds if kind[1] == WEED]}
        titles = [group.format(measure) for group in groups for measure in _MEASURES]
        by_label: dict[str, list[Kind]] = {}
        for label, role in kinds:
            name = f"{label} ({role})" if role == SUSPECTED else label
            by_label.setdefault(name, []).append((label, role))
        titles += (f"{measure}_{name}" for name in by_label for measure in _MEASURES)
        lines: list[Iterable[str]] = [map(as_cell, ["frame", "file", *titles, "fault"])]
        lines += (_cells(row, [*groups.values(), *by_label.values()]) for row in self._rows)
        # Excel reads UTF-8 only after a byte order mark.
        write_atomically(path, "".join(",".join(c) + "\r\n" for c in lines).encode("utf-8-sig"))


def _cells(row: _Row, groups: list[list[Kind]]) -> list[str]:
    """A photo that could not be counted gets no numbers, since 0 would call it clean."""
    numbers: list[str] = []
    for kinds in groups:
        count = sum(row.counts[kind] for kind in kinds)
        share = sum(row.cover.get(kind, 0) for kind in kinds)
        numbers += ("", "") if row.fault else (str(count), f"{100 * share:.3f}")
    return [str(row.frame), as_cell(row.file), *numbers, as_cell(row.fault)]
