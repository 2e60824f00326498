"""Class names as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from os.path import commonprefix

_MAX_FILE_NAME_CHARACTERS = 50


def fold_label(label: str) -> str:
    """The same for "Sugar beet", "sugar_beet", "sugar-beet" and "Sugar beet."."""
    plain = unicodedata.normalize("NFKC", as_unicode(label))
    return re.sub(r"[\s_-]+", " ", plain).rstrip(" .").lstrip().casefold()


def are_a_slip_apart(label: str, other: str) -> bool:
    """By one letter that is missing, wrong or swapped with the next. Numbers are meant."""
    texts = [fold_label(label), fold_label(other)]
    is_long = max(map(len, texts)) > 3  # or Poa would be a misspelt Pea
    for _ in ("start", "end"):
        texts = [text[len(commonprefix(texts)) :][::-1] for text in texts]  # noqa: RUF071
    first, second = texts
    is_slip = max(map(len, texts)) == 1 or (len(first) == 2 and first == second[::-1])
    return is_long and is_slip and not re.search(r"\d", first + second)


def split_labels(text: str, known: Iterable[str] = ()) -> list[str]:
    """From a list with commas or semicolons. A `known` label that holds one stays whole."""
    parts, labels = _parts(text), []
    whole = {tuple(map(fold_label, _parts(label))): label for label in known}
    lengths = sorted({len(key) for key in whole if len(key) > 1}, reverse=True)
    while parts:
        starts = (tuple(map(fold_label, parts[:length])) for length in lengths)
        start = next((start for start in starts if len(start) > 1 and start in whole), None)
        labels.append(whole[start] if start else parts[0])
        del parts[: len(start) if start else 1]
    return labels


def as_unicode(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8. As Latin-1, unlike names stay unlike."""
    return re.sub("[\ud800-\udfff]", lambda byte: chr(ord(byte[0]) % 256), text)


def as_line(text: str) -> str:
    """For a terminal, which would obey a name's tabs, line breaks and escape codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda code: repr(code[0])[1:-1], text)


def as_cell(text: str) -> str:
    """For CSV. A spreadsheet would run a cell that begins like a formula, even in quotes."""
    guard = "'" if text.lstrip().startswith(("=", "+", "-", "@")) else ""
    return '"' + guard + text.replace('"', '""') + '"'


def as_file_name(label: str) -> str:
    return re.sub(r"[^\w-]", "_", label)[:_MAX_FILE_NAME_CHARACTERS]


def _parts(text: str) -> list[str]:
    return [label for part in re.split("[,;]", text) if (label := part.strip())]
