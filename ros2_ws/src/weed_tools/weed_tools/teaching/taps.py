"""A table of taps: for each a photo, a pixel that lies on a plant, and that plant's label."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.labels import as_cell
from weed_core.common.text_files import read_pixel, read_rows
from weed_tools.datasets.label_files import PhotoLocator

MAX_TAPS = 5000
_TITLES = {
    "file": ("file", "filename", "photo", "image", "path"),
    "x": ("x",),
    "y": ("y",),
    "label": ("label", "class", "species"),
}
_HEADER = "the columns file, x, y and label"
# What keeps a spreadsheet from running a cell.
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-=+@])")


class Tap(NamedTuple):
    path: Path
    x: float  # in pixels of the upright photo
    y: float
    label: str = ""


def is_tap_table(path: Path) -> bool:
    """A table of boxes has an x and a y too, but also a width."""
    if path.suffix.lower() in (".csv", ".tsv") and path.is_file():
        with suppress(WeedscoutError):
            rows = read_rows(path, _TITLES | {"width": ("width", "w")}, ["x", "y"], _HEADER)
            return "width" not in next(rows, (0, {}))[1]
    return False


def read_taps(table: Path) -> list[Tap]:
    locate, taps = PhotoLocator(table), []
    for line, cells in read_rows(table, _TITLES, _TITLES, _HEADER):
        if empty := [column for column, cell in cells.items() if not cell]:
            raise WeedscoutError(f"line {line} of {table} has no {empty[0]}")
        x, y = (read_pixel(table, line, axis, cells[axis]) for axis in "xy")
        file, label = (_FORMULA_GUARD.sub("", cells[column]) for column in ("file", "label"))
        taps.append(Tap(locate(file), x, y, label))
        if len(taps) > MAX_TAPS:
            raise WeedscoutError(
                f"{table} has over {MAX_TAPS} taps; give so many as masks or boxes"
            )
    return taps


def write_taps(table: Path, taps: Iterable[Tap]) -> None:
    rows = [",".join(_TITLES)]
    for tap in taps:
        file = Path(os.path.relpath(tap.path, table.parent)).as_posix()
        rows.append(f"{as_cell(file)},{int(tap.x)},{int(tap.y)},{as_cell(tap.label)}")
    write_atomically(table, "\n".join([*rows, ""]).encode("utf-8-sig"), durably=True)
