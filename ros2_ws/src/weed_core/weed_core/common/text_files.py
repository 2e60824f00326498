"""Text and tables, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from weed_core.common.errors import WeedscoutError

_MAX_ROWS_ABOVE_HEADER = 20


def decode_text(content: bytes) -> str:
    """As its byte-order mark says, or else UTF-8, or else Windows-1252. Lines end in \\n."""
    from bs4 import UnicodeDammit  # slow to import

    text = content and UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    return re.sub("\r\n?", "\n", text or "")


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes())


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


def read_number(path: Path, line: int, column: str, cell: str, limit: float = math.inf) -> float:
    """With a decimal point or comma."""
    try:
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) < limit:
        raise WeedscoutError(f"line {line} of {path}: '{cell}' is no {column}")
    return number


def read_pixel(path: Path, line: int, column: str, cell: str) -> float:
    if re.fullmatch(r"[1-9][.,]\d{3}", cell):
        raise WeedscoutError(
            f"line {line} of {path}: {column} '{cell}' may have a thousands separator or "
            "decimals; write it as a plain whole number"
        )
    return read_number(path, line, column, cell)


def _columns(header: list[str], titles: Mapping[str, Sequence[str]]) -> dict[str, int]:
    found = [re.sub(r"[\s_-]", "", cell).lower() for cell in header]
    return {
        column: found.index(title)
        for column, choices in titles.items()
        for title in reversed(choices)
        if title in found
    }
