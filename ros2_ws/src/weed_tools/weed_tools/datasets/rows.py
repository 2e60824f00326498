"""The rows of a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_tools.datasets.label_files import read_text

_MAX_ROWS_ABOVE_HEADER = 20


def read_rows(
    path: Path, titles: Mapping[str, Sequence[str]], needed: Collection[str], wanted_header: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by column. `titles` are each column's, best first."""
    text = read_text(path)
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for header in islice(reader, _MAX_ROWS_ABOVE_HEADER + 1):
                if set(needed) <= set(columns := _columns(header, titles)):
                    for cells in reader:
                        if any(map(str.strip, cells[len(header) :])):
                            raise csv.Error(f"line {reader.line_num} has more cells than titles")
                        if any(map(str.strip, cells)) and cells != header:
                            cells += [""] * len(header)
                            yield reader.line_num, {c: cells[i].strip() for c, i in columns.items()}
                    return
    except csv.Error as error:
        raise WeedscoutError(f"cannot read {path}: {error}") from error
    raise WeedscoutError(f"{path} needs a header row with {wanted_header}")


def _columns(header: list[str], titles: Mapping[str, Sequence[str]]) -> dict[str, int]:
    found = [re.sub(r"[\s_-]", "", cell).lower() for cell in header]
    return {
        column: found.index(title)
        for column, choices in titles.items()
        for title in reversed(choices)
        if title in found
    }
