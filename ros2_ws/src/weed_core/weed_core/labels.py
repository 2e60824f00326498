"""Class names as people type them."""

import re
import unicodedata

_MAX_FILE_NAME_CHARACTERS = 50


def fold_label(label: str) -> str:
    """The same for "Sugar beet", "sugar_beet" and "sugar-beet"."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", label)).strip().casefold()


def split_labels(text: str) -> list[str]:
    """From a list with commas or semicolons."""
    return [label for part in re.split("[,;]", text) if (label := part.strip())]


def as_file_name(label: str) -> str:
    return re.sub(r"[^\w-]", "_", label)[:_MAX_FILE_NAME_CHARACTERS]
