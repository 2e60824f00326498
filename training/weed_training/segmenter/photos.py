"""The photos whose licences let them train the shipped network, as scenes and as cut-outs.

Peanut and bean have masks. The others mark only some plants, so they are model-labelled by colour
where that is beyond doubt, and the rest of their pixels teach nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.imaging.resize import fit_within
from weed_tools.datasets.frames import boxed_frames
from weed_tools.datasets.reading import read_dataset
from weed_training.data.masks import plant_mask
from weed_training.segmenter.cutouts import DOUBTFUL, NO_SPECIES, SOIL, PlantCutout, Scene

CREDIT = (
    "plants (CC BY-SA 4.0): peanut, Tran and Phan 2023, CC BY-SA 4.0; bean, Vasconcelos et al. "
    "2023, CC BY 4.0; GrowingSoy, Steinmetz et al. 2024, MIT; Sudars et al. 2020, CC BY 4.0; crop "
    "and weed detection data, ravirajsinh45, CC0; Plant Seedlings Dataset, Giselsson et al. 2017, "
    "© 2014 Dyrmann and Christiansen, CC BY-SA 4.0"
)
# Species in a photo. Its weeds are known only to differ from its crop.
PHOTO_CROP, PHOTO_WEEDS = 0, 1
_MASK_WEED, _MASK_CROP = 1, 2
_LONGEST_SIDE_PX = 800
# A larger region of a mask may well be several plants.
_MAX_LONE_PX = 110
# In levels of Lab's a channel below the soil around.
_SURE_GREEN, _LIKELY_GREEN, _MAYBE_GREEN = 17, 11, 8
_SOY_TEST_DAY = "20221216"


def read_scenes(data: Path) -> dict[str, list[Scene]]:
    def is_field(path: Path) -> bool:  # the other photos are of window boxes
        return not path.name.startswith("IMG")

    return {
        "peanut": list(_masked(data / "peanut/train", is_close_up=True)),
        "bean": list(_masked(data / "bean/train", is_close_up=False)),
        "soy": [
            _by_colour(path, boxes)
            for path, boxes in _boxed(data / "growingsoy/train", every=2)
            if not path.name.startswith(_SOY_TEST_DAY)
        ],
        "weedcrop": [
            _by_colour(path, boxes)
            for path, boxes in _boxed(data / "weedcrop", every=3)
            if is_field(path) and path.parent.parent.name == "train"
        ],
        "sesame": [_by_colour(path, boxes) for path, boxes in _boxed(data / "sesame/train")],
    }


def read_species(data: Path, scenes: dict[str, list[Scene]]) -> list[list[PlantCutout]]:
    """Cut-outs, with those of one species in one list."""
    trays: dict[str, list[PlantCutout]] = defaultdict(list)
    for path in find_photos(data / "seedlings/train"):
        photo = read_photo(path)
        opacity = _largest_part(plant_mask(photo))
        # The smallest seedlings' photos are mostly blur.
        if 0.03 < opacity.mean() / 255 < 0.6:
            trays[path.parent.name].append(PlantCutout(photo, opacity))
    species = list(trays.values())
    for name in ("peanut", "bean"):
        species.append([c for scene in scenes[name] for c in _cut_out(scene, PHOTO_CROP)])
    named = len(species)
    for name, kind in [("peanut", PHOTO_WEEDS), ("sesame", NO_SPECIES), ("weedcrop", NO_SPECIES)]:
        species += [[cutout] for scene in scenes[name] for cutout in _cut_out(scene, kind)]
    for kind, cutouts in enumerate(species[:named]):
        for cutout in cutouts:
            cutout.kind = kind
    return species


def _masked(folder: Path, is_close_up: bool) -> Iterator[Scene]:
    for path in find_photos(folder / "images"):
        photo = read_photo(path)
        mask = cv2.imread(str(folder / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
        assert mask is not None
        scene = Scene(photo, np.zeros(mask.shape, np.uint16))
        _add_regions(scene, mask == _MASK_CROP, PHOTO_CROP)
        _add_regions(scene, mask == _MASK_WEED, PHOTO_WEEDS)
        if is_close_up:  # a region is one plant, however large
            scene.is_lone[2:] = [True] * (len(scene.is_lone) - 2)
        else:  # some straw is marked as weed, and some specks of green are not
            ids, green = scene.plants.ravel(), _greenness(photo)
            mean_green = np.bincount(ids, green.ravel()) / np.maximum(np.bincount(ids), 1)
            scene.plants[(mean_green < _MAYBE_GREEN)[scene.plants] & (mask > 0)] = DOUBTFUL
            scene.plants[(green > _SURE_GREEN) & (mask == 0)] = DOUBTFUL
        yield scene


def _boxed(folder: Path, every: int = 1) -> Iterator[tuple[Path, NDArray[np.float64]]]:
    """Each photo with its boxes, in shares of its sides."""
    for frame in boxed_frames(read_dataset(folder))[::every]:
        height, width = read_photo(frame.path).shape[:2]
        yield frame.path, frame.plants(width, height) / [width, height, width, height]


def _by_colour(path: Path, boxes: NDArray[np.float64]) -> Scene:
    photo = fit_within(read_photo(path), _LONGEST_SIDE_PX)
    green = _greenness(photo)
    scene = Scene(photo, np.zeros(green.shape, np.uint16))
    is_doubtful = cv2.dilate((green > _MAYBE_GREEN).astype(np.uint8), np.ones((3, 3))) > 0
    is_boxed = np.zeros_like(is_doubtful)
    for x, y, width, height in (boxes * np.tile(green.shape[::-1], 2)).astype(int):
        is_boxed[y : y + height, x : x + width] = True
    near_green = cv2.dilate((green > _MAYBE_GREEN - 3).astype(np.uint8), np.ones((9, 9))) > 0
    scene.plants[is_doubtful | (is_boxed & near_green)] = DOUBTFUL
    count, regions = cv2.connectedComponents((green > _LIKELY_GREEN).astype(np.uint8))
    is_proven = np.bincount(regions[green > _SURE_GREEN], minlength=count) >= 6
    _add_regions(scene, is_proven.take(np.asarray(regions, int)) & (regions > 0), NO_SPECIES)
    return scene


def _greenness(photo: Pixels) -> NDArray[np.int16]:
    """Against the soil nearby, since some cameras tint a part of the frame."""
    redness = cv2.GaussianBlur(cv2.cvtColor(photo, cv2.COLOR_BGR2Lab)[..., 1], (3, 3), 0)
    coarse = cv2.resize(redness, (48, 48), interpolation=cv2.INTER_AREA)
    soil = cv2.blur(cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((19, 19))), (3, 3))
    # Grey stones on red soil are not green, and a closed canopy is not soil.
    soil = cv2.resize(soil.clip(122, 131), redness.shape[::-1])
    return np.asarray(soil.astype(np.int16) - redness)


def _add_regions(scene: Scene, is_plant: NDArray[np.bool_], species: int) -> None:
    _, regions, stats, _ = cv2.connectedComponentsWithStats(is_plant.astype(np.uint8))
    # By colour alone, a plant may come in pieces.
    are_lone = (stats[1:, 2:4].max(axis=1) <= _MAX_LONE_PX) & (species != NO_SPECIES)
    ids = np.array([SOIL, *(scene.new_plant(species, bool(is_lone)) for is_lone in are_lone)])
    scene.plants[is_plant] = ids[np.asarray(regions[is_plant], int)]


def _cut_out(scene: Scene, species: int) -> Iterator[PlantCutout]:
    """The plants that the frame shows whole, and large enough to have a shape."""
    plants = scene.plants
    at_edge = set(np.r_[plants[0], plants[-1], plants[:, 0], plants[:, -1]].tolist())
    for plant in np.flatnonzero(np.bincount(plants.ravel()) > 500).tolist():
        if plant > DOUBTFUL and scene.species[plant] == species and plant not in at_edge:
            opacity = cv2.GaussianBlur(255 * (plants == plant).astype(np.uint8), (3, 3), 0.6)
            yield PlantCutout(scene.colours, opacity)


def _largest_part(opacity: Pixels) -> Pixels:
    """With the leaves near it, whose stalks are too thin to show."""
    near = cv2.dilate((opacity > 127).astype(np.uint8), np.ones((13, 13)))
    count, regions = cv2.connectedComponents(near)
    largest = np.bincount(regions.ravel(), opacity.ravel(), count + 1)[1:].argmax() + 1
    return np.asarray(opacity * (regions == largest), np.uint8)
