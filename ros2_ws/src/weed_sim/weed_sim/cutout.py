"""One plant out of a photo, by a colour rule that has nothing in common with the detector."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_sim.soil import SOIL

_SIDE_PX = 224
# On Lab's a axis, where 128 is grey and less is greener.
_MAX_LEAF_A = 124
_MIN_PLANT_SHARE, _MAX_EDGE_SHARE = 0.003, 0.3
# Stalks are often too thin or too red to show, so leaves this near each other are one plant.
_STALK_PX, _MIN_LEAF_PIXELS = 14, 20
_LEAF_RIM_PX = 2.0
_OWN_SOIL_SHARE = 0.15  # of the plant's width


@dataclass(frozen=True)
class Cutout:
    pixels: Pixels  # BGRA, with the colours already multiplied by the opacity
    outline: NDArray[np.float64]  # x and y of the corners of the leaves' convex hull


def outline_of(leaves: NDArray[np.bool_]) -> NDArray[np.float64]:
    hull = cv2.convexHull(cv2.findNonZero(leaves.astype(np.uint8)))
    return hull.reshape(-1, 2).astype(np.float64)


def cut_out(photo: Pixels) -> Cutout | None:
    """The main plant in a fading patch of its own soil. None for bare soil or a thicket."""
    scale = _SIDE_PX / max(photo.shape[:2])
    photo = resize(photo, *(max(1, round(side * scale)) for side in photo.shape[1::-1]))
    redness = cv2.cvtColor(cv2.GaussianBlur(photo, (0, 0), 1), cv2.COLOR_BGR2Lab)[..., 1]
    parting = cv2.threshold(redness, 0, 1, cv2.THRESH_OTSU)[0]
    green = redness <= min(parting, _MAX_LEAF_A)
    if not _MIN_PLANT_SHARE <= green.mean() < 1:
        return None
    # Stalks and pale leaves are only a little greener than the soil.
    faint = redness <= min((parting + np.median(redness[~green])) / 2, _MAX_LEAF_A + 2)
    _, patches = cv2.connectedComponents(faint.astype(np.uint8))
    green |= faint & np.isin(patches, patches[green])
    plant = _main_plant(green)
    if plant.mean() < _MIN_PLANT_SHARE or _edge(plant).mean() > _MAX_EDGE_SHARE:
        return None

    from_plant, outline = _distance_px(plant), outline_of(plant)
    leaf = np.clip(1.5 - from_plant / _LEAF_RIM_PX, 0, 1)
    # The field's soil shows in place of the neighbours, and towards the photo's edges.
    neighbours = np.pad(green & ~plant, 1, constant_values=True)
    soil = np.clip(1.3 - 1.3 * from_plant / (_OWN_SOIL_SHARE * np.ptp(outline, axis=0).max()), 0, 1)
    soil *= np.clip((_distance_px(neighbours)[1:-1, 1:-1] - 3) / 8, 0, 1) * (1 - leaf)
    # Its soil keeps its grain and shadows but takes the field's colour, or each plant had a halo.
    tint = SOIL / np.maximum(cv2.mean(photo, (~green).astype(np.uint8))[:3], 1)
    opacity = (leaf + soil)[..., None]
    colours = np.minimum(photo * (leaf[..., None] + soil[..., None] * tint), 255 * opacity)
    return Cutout(np.dstack([colours, 255 * opacity]).round().astype(np.uint8), outline)


def _main_plant(green: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The piece with most leaf near the photo's middle, and the loose leaves around it."""
    count, pieces = cv2.connectedComponents(green.astype(np.uint8))
    weights = np.outer(*(np.hanning(side) for side in green.shape)) * green
    main = np.bincount(pieces.ravel(), weights.ravel()).argmax()
    kept = np.bincount(pieces.ravel(), minlength=count) >= _MIN_LEAF_PIXELS
    kept[0] = kept[_edge(pieces)] = False  # what reaches in from outside is a neighbour
    kept[main] = True
    leaves = kept[np.asarray(pieces, np.intp)] & green
    _, groups = cv2.connectedComponents((_distance_px(leaves) <= _STALK_PX / 2).astype(np.uint8))
    return np.asarray(leaves & (groups == groups[pieces == main][0]))


def _edge(picture: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _distance_px(mask: NDArray[np.bool_]) -> NDArray[Any]:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)
