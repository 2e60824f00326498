"""Real frames at one size, and drives across them."""

from collections.abc import Iterator
from itertools import count, product
from pathlib import Path

import numpy as np

from benchmarks.measure import as_frame
from weed_core.common.errors import WeedscoutError
from weed_core.detection.opening import detect_plants
from weed_core.imaging.frame import Frame, Pixels
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.imaging.resize import resize
from weed_core.runs.example import TEST, TRAIN

WIDTH, HEIGHT, PLANTS = 1280, 720, 15
_FRAMES, _MOST_PHOTOS = 8, 24
_ZOOMS, _PLACES = (1.0, 0.8), (0.0, 0.5, 1.0)
_SPEED_M_S, _FPS, _VIEW_M = 1.0, 30, 0.72
_RECORDED_FPS = 10  # the set does not say


def choose_frames(photos: list[Path]) -> list[Pixels]:
    """Of some windows in each photo, those in which the number of plants is nearest to PLANTS."""
    ranked: list[tuple[int, int, Pixels]] = []
    for photo in photos[:_MOST_PHOTOS]:
        windows = [(abs(len(detect_plants(w)) - PLANTS), w) for w in _windows(read_photo(photo))]
        windows.sort(key=lambda pair: pair[0])
        # A photo's second window has to be better than another photo's first.
        ranked += [(miss + rank, rank, window) for rank, (miss, window) in enumerate(windows)]
        ranked = sorted(ranked, key=lambda entry: entry[:2])[:_FRAMES]
    return [window for _, _, window in ranked]


def field_frames(field: Path, split: str) -> list[Pixels]:
    """The middle of each photo. Upright ones are turned, so that none is enlarged."""
    frames = []
    for photo in _photos(field, split)[:_MOST_PHOTOS]:
        if np.greater(*read_photo(photo).shape[:2]):
            frames.append(np.rot90(as_frame(photo, HEIGHT, WIDTH)).copy())
        else:
            frames.append(as_frame(photo, WIDTH, HEIGHT))
    return frames


def recorded_drive(field: Path, split: str) -> list[Frame]:
    pictures = enumerate(map(read_photo, _photos(field, split)))
    return [Frame(pixels, index, index * 10**9 // _RECORDED_FPS) for index, pixels in pictures]


def _photos(field: Path, split: str) -> list[Path]:
    if not field.is_dir():
        raise WeedscoutError(f"there is no set {field}: set WEEDSCOUT_DATA")
    return find_photos(field / (TEST if split == TEST else TRAIN) / "images")


class Drive:
    """Round and round a strip of the frames laid end to end."""

    def __init__(self, frames: list[Pixels]) -> None:
        self._strip = np.vstack([*frames, frames[0]])
        length_px = len(frames) * HEIGHT
        steps = round(length_px / (HEIGHT / _VIEW_M * _SPEED_M_S / _FPS))
        self._tops = [step * length_px // steps for step in range(steps)]
        self._indices = count()

    def lap(self) -> Iterator[Frame]:
        """Goes on from the last frame that was taken."""
        for _, index in zip(self._tops, self._indices, strict=False):
            top = self._tops[index % len(self._tops)]
            yield Frame(self._strip[top : top + HEIGHT], index, index * 10**9 // _FPS)


def _windows(pixels: Pixels) -> Iterator[Pixels]:
    height, width = pixels.shape[:2]
    boxes = set()
    for zoom, across, down in product(_ZOOMS, _PLACES, _PLACES):
        scale = zoom * min(width / WIDTH, height / HEIGHT)
        size = int(WIDTH * scale), int(HEIGHT * scale)
        boxes.add((int(across * (width - size[0])), int(down * (height - size[1])), *size))
    for left, top, columns, rows in sorted(boxes):
        yield resize(pixels[top : top + rows, left : left + columns], WIDTH, HEIGHT)
