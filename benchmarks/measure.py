"""What the benchmarks share."""

import re
from collections.abc import Sequence
from pathlib import Path

from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import resize
from weed_core.runs.example import TEST, TRAIN, VAL

SPLITS = (TRAIN, VAL, TEST)


def as_frame(photo: Path, width: int, height: int) -> Pixels:
    """The middle of the photo, at the given size and without distortion."""
    pixels = read_photo(photo)
    scale = min(pixels.shape[1] / width, pixels.shape[0] / height)
    left = round((pixels.shape[1] - width * scale) / 2)
    top = round((pixels.shape[0] - height * scale) / 2)
    return resize(pixels[top : len(pixels) - top, left : pixels.shape[1] - left], width, height)


def resident_mb(pid: int | str = "self", peak: bool = True) -> int:
    key = "VmHWM" if peak else "VmRSS"
    (kilobytes,) = re.findall(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) // 1024


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print_row(["---"] * len(titles))


def print_row(cells: Sequence[object]) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_header(*titles)
    for row in rows:
        print_row(row)
