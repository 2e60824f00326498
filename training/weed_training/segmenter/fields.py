"""Endless fields: each has its own soil, species, light and camera, and gives several scenes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from weed_core.detection.segmenter import brightened
from weed_core.imaging.frame import Pixels
from weed_training.segmenter import soils
from weed_training.segmenter.botany import invent_species
from weed_training.segmenter.camera import Camera
from weed_training.segmenter.cutouts import (
    DOUBTFUL,
    NO_SPECIES,
    SOIL,
    Colour,
    PlantCutout,
    Scene,
    Sun,
    clouds,
    from_hsv,
    log_uniform,
)
from weed_training.segmenter.photos import PHOTO_WEEDS, read_scenes, read_species

Place = tuple[float, float]

SIDE_PX = 256
_PHOTO_SHARES = {"peanut": 0.42, "bean": 0.2, "soy": 0.14, "weedcrop": 0.12, "sesame": 0.12}
_SOIL_SHARES = {"peanut": 0.34, "bean": 0.1, "soy": 0.16, "weedcrop": 0.2, "sesame": 0.2}
_WHITE_LEVEL = 232
_REAL_FIELDS = 0.28
_WIDE_VIEWS = 0.45  # from a high camera, or of a young crop: all plants are small, and many


@dataclass(frozen=True)
class Materials:
    """All that fields are made of."""

    scenes: dict[str, list[Scene]]
    photographed: list[list[PlantCutout]]
    invented: list[list[PlantCutout]]
    soils: list[Pixels]
    litter: list[PlantCutout]


def gather_materials(data: Path, invented: int, soil_count: int) -> Materials:
    rng = np.random.default_rng(0)
    scenes = read_scenes(data)
    return Materials(
        scenes,
        read_species(data, scenes),
        [invent_species(rng) for _ in range(invented)],
        [
            soil
            for name, share in _SOIL_SHARES.items()
            for soil in soils.bare_soils(scenes[name], math.ceil(share * soil_count), rng)
        ],
        [soils.draw_litter(rng) for _ in range(200)],
    )


@dataclass(frozen=True)
class Sowing:
    """One species as it grows in one field."""

    cutouts: list[PlantCutout]
    colour: Colour
    width_px: float
    per_scene: float
    is_in_row: bool
    size_spread: float


class TrainingField:
    def __init__(self, materials: Materials, rng: np.random.Generator) -> None:
        self._materials, self._rng = materials, rng
        self._camera = Camera(rng)
        shadow_x, shadow_y = rng.normal(0, log_uniform(0.02, 0.15, rng), 2)
        self._sun = Sun((shadow_x, shadow_y), rng.uniform(0.1, 0.75))
        self._is_harsh = self._sun.darkness > 0.6
        self._photos: list[Scene] = []
        if rng.random() < _REAL_FIELDS:
            name = rng.choice(list(_PHOTO_SHARES), p=list(_PHOTO_SHARES.values()))
            self._photos = materials.scenes[name]
        self._scale = rng.uniform(0.35, 0.7) if rng.random() < _WIDE_VIEWS else 1.0
        self._zoom = log_uniform(0.45, 0.45 + 0.8 * self._scale, rng)
        self._soil = materials.soils[rng.integers(len(materials.soils))]
        self._soil_colour = soils.soil_colour(rng) if rng.random() < 0.7 else None
        self._litter = max(0.0, rng.uniform(-12, 8) if self._photos else rng.uniform(-5, 18))
        self._straws = rng.uniform(8, 35) if rng.random() < 0.1 else 0
        self._straw_colour = soils.straw_colour(rng)
        self._algae = rng.uniform(0.1, 0.4) if rng.random() < 0.1 else 0
        self._shine = rng.uniform(15, 70) if rng.random() < 0.3 else 0
        self._roughness = rng.uniform(0.1, 0.6) if rng.random() < 0.12 else 1
        is_sown = rng.random() < (0.3 if self._photos else 0.95)
        self._sowings = list(self._sow()) if is_sown else []

    def scene(self) -> Scene:
        rng = self._rng
        if self._photos:
            scene = view_of(self._photos[rng.integers(len(self._photos))], self._zoom, rng)
        else:
            scene = self._bare()
        self._strew(scene)
        plants: list[tuple[int, Sowing, Place]] = []
        for number, sowing in enumerate(self._sowings, PHOTO_WEEDS + 1):
            places = self._row(sowing) if sowing.is_in_row else self._scattered(sowing, plants)
            plants += [(number, sowing, place) for place in places]
        # Larger plants mostly stand above smaller ones.
        plants.sort(key=lambda plant: plant[1].width_px * rng.lognormal(0, 0.7))
        for number, sowing, place in plants:
            cutout = sowing.cutouts[rng.integers(len(sowing.cutouts))]
            width_px = max(6, sowing.width_px * cutout.size * rng.lognormal(0, sowing.size_spread))
            colour = sowing.colour * rng.lognormal(0, 0.1) * rng.normal(1, 0.035, 3)
            plant = scene.new_plant(number, kind=cutout.kind)
            scene.lay(cutout, plant, place, width_px, colour, self._sun, rng)
        if self._is_harsh:
            self._dapple(scene)
        if self._shine:
            self._glaze(scene)
        if rng.random() < 0.12:
            self._plain_leaves(scene)
        if rng.random() < 0.2:
            scene.plants[soils.paint_over(scene.colours, rng)] = SOIL
        scene.colours = self._camera(scene.colours)
        if rng.random() < 0.7:  # as the robot does. The others stand for a frame's dark corner.
            scene.colours = brightened(scene.colours)
        # A leaf that is burnt out would teach that white things are plants.
        is_white = cv2.inRange(scene.colours, (_WHITE_LEVEL,) * 3, (255,) * 3) > 0
        scene.plants[is_white & (scene.plants > DOUBTFUL)] = DOUBTFUL
        return scene

    def _strew(self, scene: Scene) -> None:
        """Or else whatever is laid onto the soil would pass for a plant."""
        rng, materials = self._rng, self._materials
        for _ in range(rng.poisson(self._litter)):
            thing, colour = (
                materials.litter[rng.integers(len(materials.litter))],
                soils.litter_colour(rng),
            )
            width_px, kind = thing.size * log_uniform(12, 150, rng), rng.random()
            if kind < 0.03:
                colour, width_px = soils.paint_colour(rng), log_uniform(20, 160, rng)
            elif kind < 0.07:  # a dead plant
                thing = materials.invented[rng.integers(len(materials.invented))][0]
                colour = from_hsv(rng.uniform(20, 40), rng.uniform(0.3, 0.6), rng.uniform(0.3, 0.8))
            scene.lay(thing, SOIL, self._anywhere(), width_px, colour, self._sun, rng)
        straws = [thing for thing in materials.litter if thing.size == 1]
        for straw in rng.integers(len(straws), size=rng.poisson(self._straws)):
            colour, width_px = (
                self._straw_colour * rng.lognormal(0, 0.12),
                log_uniform(20, 130, rng),
            )
            scene.lay(straws[straw], SOIL, self._anywhere(), width_px, colour, self._sun, rng)

    def _dapple(self, scene: Scene) -> None:
        """In hard sunlight, leaves shade each other and shine."""
        rng = self._rng
        light = np.clip(108 + 38 * clouds(SIDE_PX, log_uniform(10, 60, rng), rng), 45, 120)
        lit = cv2.multiply(scene.colours, cv2.merge([light.astype(np.uint8)] * 3), scale=0.01)
        cv2.copyTo(lit, (scene.plants > DOUBTFUL).view(np.uint8), scene.colours)

    def _glaze(self, scene: Scene) -> None:
        """Waxy or wet leaves mirror the sky, and lose their colour there."""
        rng = self._rng
        glare = self._shine * np.clip(clouds(SIDE_PX, log_uniform(20, 80, rng), rng) - 0.4, 0, 1.5)
        lit = cv2.add(scene.colours, cv2.merge([glare.astype(np.uint8)] * 3))
        cv2.copyTo(lit, (scene.plants > DOUBTFUL).view(np.uint8), scene.colours)

    def _plain_leaves(self, scene: Scene) -> None:
        """As even and vivid as paint, from which only their hues set them apart."""
        rng = self._rng
        for _ in range(rng.integers(2, 8)):
            width_px = log_uniform(7, 70, rng)
            oval = self._anywhere(), (width_px, width_px * rng.uniform(0.7, 1)), rng.uniform(0, 180)
            hue = rng.uniform(*[(74, 95), (95, 140), (140, 162)][rng.integers(3)])
            colour = from_hsv(hue, rng.uniform(0.6, 1), rng.uniform(0.5, 0.9))
            cv2.ellipse(scene.colours, oval, colour.tolist(), -1)
            cv2.ellipse(scene.plants, oval, [scene.new_plant(NO_SPECIES)], -1)

    def _sow(self) -> Iterator[Sowing]:
        rng, materials = self._rng, self._materials
        shared = _leaf_colour(rng)
        # Where species share a colour, only their shapes tell them apart.
        spread = rng.choice([0.0, 0.2, 0.4, 0.7, 1.0])
        crowding = log_uniform(0.7, 2.4, rng) * (3 if rng.random() < 0.04 else 1)
        of_a_kind = [i for i, cutouts in enumerate(materials.photographed) if len(cutouts) > 1]
        unused = rng.permutation(of_a_kind).tolist()
        for number in range(rng.integers(1, 3) if self._photos else rng.integers(3, 7)):
            source = rng.random()
            if source < 0.45:
                cutouts = materials.invented[rng.integers(len(materials.invented))]
            elif source < 0.78:
                cutouts = materials.photographed[unused.pop()]
            else:
                cutouts = materials.photographed[rng.integers(len(materials.photographed))]
            colour = shared + spread * (_leaf_colour(rng) - shared)
            if source >= 0.45 and rng.random() < 0.3 * spread:
                colour = cutouts[0].colour
            is_crop = number == 0 and not self._photos and rng.random() < 0.85
            width_px = log_uniform(55, 340, rng) if is_crop else log_uniform(15, 130, rng)
            width_px = min(max(13, self._scale * width_px), 1.7 * cutouts[0].width_px)
            per_scene = crowding * min(6.0, max(0.9, 140 / width_px))
            is_in_row = rng.random() < (0.85 if is_crop else 0.08)
            yield Sowing(cutouts, colour, width_px, per_scene, is_in_row, 0.2 if is_crop else 0.32)

    def _scattered(self, sowing: Sowing, sown: list[tuple[int, Sowing, Place]]) -> list[Place]:
        """Weeds come up in clumps, and against other plants."""
        rng, places = self._rng, list[Place]()
        around = [(other.width_px, place) for _, other, place in sown if _is_in_view(place)]
        for _ in range(rng.poisson(sowing.per_scene)):
            x, y = self._anywhere()
            if around and rng.random() < 0.3:
                width_px, neighbour = around[rng.integers(len(around))]
                x, y = rng.normal(neighbour, 0.27 * (width_px + sowing.width_px))
            places.append((x, y))
            around.append((sowing.width_px, (x, y)))
        return places

    def _row(self, sowing: Sowing) -> list[Place]:
        rng = self._rng
        width_px = sowing.width_px * sowing.cutouts[0].size
        steps = (np.arange(-6, 7) + rng.normal(0, 0.1, 13)) * width_px * rng.lognormal(0, 0.2)
        row = steps + 1j * rng.normal(0, rng.uniform(0, 0.15) * width_px, len(steps))
        row *= 1j ** rng.choice([0, 1, rng.uniform(0, 2)])
        row += complex(*rng.uniform(0.3, 0.7, 2) * SIDE_PX)
        return [(place.real, place.imag) for place in row]

    def _anywhere(self) -> Place:
        x, y = self._rng.uniform(-6, SIDE_PX + 6, 2)
        return x, y

    def _bare(self) -> Scene:
        colours = _viewed(self._soil, _view(self._soil, self._zoom + 0.35, self._rng))
        usual = np.array(cv2.mean(self._soil)[:3])
        wanted = usual if self._soil_colour is None else self._soil_colour
        gains, rest = self._roughness * wanted / usual, (1 - self._roughness) * wanted
        colours = cv2.transform(colours, np.column_stack([np.diag(gains), rest]))
        if self._algae:
            colours = soils.with_algae(colours, self._algae, self._rng)
        return Scene(colours, np.zeros((SIDE_PX, SIDE_PX), np.uint16))


def _is_in_view(place: Place) -> bool:
    return 0 <= min(place) <= max(place) < SIDE_PX


def view_of(photo: Scene, zoom: float, rng: np.random.Generator) -> Scene:
    view = _view(photo.colours, zoom, rng)
    colours, plants = _viewed(photo.colours, view), _viewed(photo.plants, view, cv2.INTER_NEAREST)
    return Scene(colours, plants, [*photo.species], [*photo.is_lone], [*photo.kinds])


def _view(picture: Pixels, zoom: float, rng: np.random.Generator) -> Pixels:
    size = np.array(picture.shape[1::-1])
    margin = np.minimum(0.42 * SIDE_PX / zoom, size / 2)
    centre = rng.uniform(margin, size - margin)
    # Quarter turns keep the grain as sharp as a camera gives it.
    angle = 90 * rng.integers(4) + rng.choice([0, rng.uniform(-45, 45)])
    view = cv2.getRotationMatrix2D(centre.tolist(), float(angle), zoom)
    view[:, 2] += SIDE_PX / 2 - centre
    return view


def _viewed(picture: Pixels, view: Pixels, interpolation: int = cv2.INTER_LINEAR) -> Pixels:
    return cv2.warpAffine(
        picture, view, (SIDE_PX, SIDE_PX), None, interpolation, cv2.BORDER_REFLECT
    )


def _leaf_colour(rng: np.random.Generator) -> Colour:
    hues = [(68, 118), (118, 165), (56, 68), (320, 355)]
    low, high = hues[rng.choice(len(hues), p=[0.71, 0.22, 0.06, 0.01])]
    saturation = rng.uniform(0.16, 0.68) if 60 < low < 300 else rng.uniform(0.4, 0.75)
    if 60 < low < 300 and rng.random() < 0.12:  # phones make colours vivid
        saturation = rng.uniform(0.68, 0.95)
    return from_hsv(rng.uniform(low, high), saturation, rng.uniform(0.3, 0.88))
