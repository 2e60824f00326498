"""Scenes of one field: its labelled photos, with its own plants laid over and beside each other."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.head import Indices
from weed_tools.teaching.field_photo import FieldPhoto
from weed_training.segmenter.cutouts import (
    DOUBTFUL,
    NO_KIND,
    NO_SPECIES,
    PlantCutout,
    PlantIds,
    Scene,
    Sun,
    log_uniform,
)
from weed_training.segmenter.fields import SIDE_PX, view_of

# For each pixel of a reduced photo: a class, or one of these.
Classes = NDArray[np.int8]
BARE, UNDECIDED = -2, NO_KIND
Labelled = dict[FieldPhoto, Classes]

_MIN_CUTOUT_PX, _MIN_PURITY = 30, 0.85
_PASTED_PER_SCENE = 9
# Scenes are made from so many times the pixels, or else turning would blur them as no frame is.
_DETAIL = 1.5


class FieldScenes:
    def __init__(self, labelled: Labelled, groups: Indices) -> None:
        """`groups` has each class's."""
        self._photos, cutouts = list[Scene](), list[PlantCutout]()
        for photo, classes in labelled.items():
            self._photos.append(_as_scene(photo, classes))
            cutouts += _cut_out(self._photos[-1].colours, photo.plants, classes)
        by_group = ([c for c in cutouts if groups[c.kind] == group] for group in np.unique(groups))
        self._cutouts = [*filter(None, by_group)]

    def scene(self, rng: np.random.Generator) -> Scene:
        photo = self._photos[rng.integers(len(self._photos))]
        scene = view_of(photo, log_uniform(0.72, 1.4, rng) / _DETAIL, rng)
        grown = np.argwhere(scene.plants[::4, ::4] > DOUBTFUL)[:, ::-1] * 4
        sun = Sun((rng.normal(0, 0.04), rng.normal(0, 0.04)), rng.uniform(0, 0.4))
        room = 1 - 16 * len(grown) / scene.plants.size
        for _ in range(rng.poisson(_PASTED_PER_SCENE) if self._cutouts else 0):
            of_a_group = self._cutouts[rng.integers(len(self._cutouts))]
            cutout = of_a_group[rng.integers(len(of_a_group))]
            width_px = cutout.width_px * log_uniform(0.65, 1.45, rng) / _DETAIL
            if (room := room - (width_px / SIDE_PX) ** 2) < 0:
                break
            x, y = rng.uniform(0, SIDE_PX, 2)
            # Where plants touch, the photos' own labels are worst.
            if len(grown) and rng.random() < 0.6:
                x, y = grown[rng.integers(len(grown))] + rng.normal(0, 0.4 * width_px, 2)
            plant = scene.new_plant(NO_SPECIES, kind=cutout.kind)
            scene.lay(
                cutout, plant, (x, y), width_px, cutout.colour * rng.lognormal(0, 0.08), sun, rng
            )
        scene.colours = _relit(scene.colours, rng)
        return scene


def _as_scene(photo: FieldPhoto, classes: Classes) -> Scene:
    plant_ids = np.zeros(classes.shape, np.uint16)
    scene = Scene(resize(photo.read(), *_enlarged(plant_ids).shape[::-1]), plant_ids)
    grown = classes != BARE
    keys = photo.plants[grown].astype(np.int64) << 8 | (classes[grown] - UNDECIDED)
    regions, region_of_pixel = np.unique(keys, return_inverse=True)
    kinds, plants = (regions & 255) + UNDECIDED, regions >> 8
    # Only a plant of one class has the centre that the network gave it.
    are_lone = (np.bincount(plants)[plants] == 1) & (plants > 0)
    ids = [
        scene.new_plant(NO_SPECIES, is_lone, kind)
        for kind, is_lone in zip(kinds.tolist(), are_lone.tolist(), strict=True)
    ]
    plant_ids[grown] = np.array(ids)[region_of_pixel]
    scene.plants = _enlarged(plant_ids, cv2.INTER_NEAREST_EXACT)
    return scene


def _enlarged(picture: NDArray[Any], interpolation: int = cv2.INTER_LINEAR) -> NDArray[Any]:
    return cv2.resize(picture, None, fx=_DETAIL, fy=_DETAIL, interpolation=interpolation)


def _cut_out(colours: Pixels, plants: PlantIds, classes: Classes) -> Iterator[PlantCutout]:
    areas = np.bincount(plants.ravel())
    for plant in (np.flatnonzero(areas[1:] >= _MIN_CUTOUT_PX) + 1).tolist():
        is_plant = plants == plant
        kinds, counts = np.unique(classes[is_plant], return_counts=True)
        kind = int(kinds[counts.argmax()])
        if kind >= 0 and counts.max() >= _MIN_PURITY * areas[plant]:
            opacity = _enlarged(255 * (is_plant & (classes == kind)).view(np.uint8))
            yield PlantCutout(colours, opacity, kind=kind)


def _relit(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Gently, since within a field colour tells species apart."""
    gain = log_uniform(0.75, 1.3, rng) * rng.normal(1, 0.035, 3)
    curve = 255 * gain * np.linspace(0, 1, 256)[:, None] ** log_uniform(0.8, 1.25, rng)
    relit = cv2.LUT(pixels, curve.clip(0, 255).astype(np.uint8)[:, None])
    return cv2.GaussianBlur(relit, (3, 3), rng.uniform(0.4, 0.9)) if rng.random() < 0.2 else relit
