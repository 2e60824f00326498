"""A folder's photos on one page, each with its file's name and its plant outlined."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from weed_core.common.errors import BadImageError
from weed_core.common.labels import as_unicode
from weed_core.common.roles import UNKNOWN
from weed_core.detection.annotate import caption
from weed_core.detection.main_plant import MainPlantFinder
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import resize

_COLUMNS, _ROWS, _PHOTO_PX = 8, 5, 110
_OUTLINE_BGR = 255, 255, 255


def contact_sheet(photos: Sequence[Path], find_plant: MainPlantFinder) -> Pixels:
    """An even sample, so that the least typical show too."""
    count = min(len(photos), _COLUMNS * _ROWS)
    shown = np.linspace(0, len(photos) - 1, count).round().astype(int)
    cells = [_cell(photos[index], find_plant) for index in shown]
    columns = min(count, _COLUMNS)
    cells += [np.zeros_like(cells[0])] * (-count % columns)
    sheet = np.vstack([np.hstack(cells[i : i + columns]) for i in range(0, count, columns)])
    title = f"{as_unicode(photos[0].parent.name)}: {count} of {len(photos)} photos"
    return caption(sheet, title, UNKNOWN)


def _cell(photo: Path, find_plant: MainPlantFinder) -> Pixels:
    try:
        whole = read_photo(photo)
    except BadImageError:
        whole = np.zeros((_PHOTO_PX, _PHOTO_PX, 3), np.uint8)
    picture, plant = resize(whole, _PHOTO_PX, _PHOTO_PX), find_plant.in_file(photo, whole)
    # A little outside the leaves, whose edges tell the species.
    plant = cv2.dilate(resize(plant, _PHOTO_PX, _PHOTO_PX), np.ones((7, 7), np.uint8))
    edges = cv2.findContours(plant, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, edges, -1, _OUTLINE_BGR)
    cell = caption(picture, as_unicode(photo.stem), UNKNOWN)[:, :_PHOTO_PX]
    return cv2.copyMakeBorder(cell, 2, 0, 0, 2, cv2.BORDER_CONSTANT)
