"""The plants that a simulated field is stocked with: drawn, or cut from photos."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.parallel import map_photos
from weed_core.imaging.drawn_field import CROP, WEEDS, DrawnSpecies, draw_plant
from weed_core.imaging.photos import read_photo
from weed_core.runs.class_folders import read_class_folders
from weed_sim.cutout import Cutout, cut_out, outline_of

# In a frame of a metre, drawn plants are then about as large as in the examples for teaching.
_DRAWN_ROOM_M, _DRAWN_SIZES = 0.2, (0.85, 1.1)
_DRAWINGS_PER_SPECIES = 24
_CROP_RADII_M, _WEED_RADII_M = (0.06, 0.095), (0.04, 0.08)
_MAX_PHOTOS_PER_CLASS = 60
_USUAL_CROPS = {"crop", "maize", "corn", "sugar beet", "lettuce", "carrot", "soybean"}


@dataclass(frozen=True)
class Stock:
    crops: list[str]
    weeds: list[str]
    radii_m: dict[str, tuple[float, float]]
    pick: Callable[[str, np.random.Generator], Cutout]
    unused_photos: int = 0  # in which no single plant shows


def drawn_stock() -> Stock:
    species = {each.name: each for each in (CROP, *WEEDS)}
    least, most = (size * _DRAWN_ROOM_M for size in _DRAWN_SIZES)
    return Stock(
        crops=[CROP.name],
        weeds=[weed.name for weed in WEEDS],
        radii_m={name: (least * s.radius, most * s.radius) for name, s in species.items()},
        pick=lambda label, random: _draw(
            species[label], int(random.integers(_DRAWINGS_PER_SPECIES))
        ),
    )


def photo_stock(folder: Path, crops: list[str] | None = None) -> Stock:
    """Where no class is a crop, or every one, any class may stand anywhere."""
    dataset = read_class_folders(folder).examples
    if any(example.split for example in dataset):
        raise WeedscoutError(
            f"{folder} holds splits; name one, such as {folder / dataset[-1].split}"
        )
    labels = sorted({example.label for example in dataset})
    for crop in crops or ():
        if fold_label(crop) not in map(fold_label, labels):
            raise WeedscoutError(f"{folder} has no class {crop}; it has {', '.join(labels)}")
    cutouts, unused, faults = {}, 0, list[BadImageError]()
    for label in labels:
        paths = [example.path for example in dataset if example.label == label]
        paths = paths[:: -(-len(paths) // _MAX_PHOTOS_PER_CLASS)]
        made = map_photos(lambda path: cut_out(read_photo(path)), paths, faults.append)
        cutouts[label] = [cutout for _, cutout in made if cutout]
        unused += len(paths) - len(cutouts[label])
    BadImageError.raise_all(faults)
    if empty := [label for label in labels if not cutouts[label]]:
        raise WeedscoutError(f"no photo of {', '.join(empty)} shows one green plant on soil")
    sown = set(map(fold_label, crops or _USUAL_CROPS))
    radii_m = {
        each: _CROP_RADII_M if fold_label(each) in sown else _WEED_RADII_M for each in labels
    }
    return Stock(
        crops=[label for label in labels if fold_label(label) in sown] or labels,
        weeds=[label for label in labels if fold_label(label) not in sown] or labels,
        radii_m=radii_m,
        pick=lambda label, random: cutouts[label][random.integers(len(cutouts[label]))],
        unused_photos=unused,
    )


@cache
def _draw(species: DrawnSpecies, seed: int) -> Cutout:
    radius = 256 * species.radius
    half = round(radius) + 4
    colours, cover = np.zeros((2, 2 * half, 2 * half, 3), np.uint8)
    for canvas, paint in ((colours, species), (cover, replace(species, colour=(400, 400, 400)))):
        draw_plant(canvas, (half, half), radius, paint, np.random.default_rng(seed))
    return Cutout(cv2.merge([*cv2.split(colours), cover[..., 0]]), outline_of(cover[..., 0] > 127))
