"""The map: what the template draws, in the units of a `PageView`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.common.roles import WEED
from weed_core.detection.colours import Rgb
from weed_core.runs.survey import Numbers
from weed_tools.export.application import Application
from weed_tools.export.field_map import FieldMap, Indices, Polygons
from weed_tools.export.grid import ALL_WEEDS, DensityGrid
from weed_tools.export.photo_points import COVER, measures_of
from weed_tools.export.report.density import DensityImage, shade
from weed_tools.export.report.figures import colours_of, css, round_down
from weed_tools.export.report.photos import UNITS, shade_photos
from weed_tools.export.report.view import MapPin, PageView

MAX_DOTS = 3000  # in a layer
_MAX_DOTS_IN_ALL = 40_000
_MAX_CELLS_ACROSS = 500
_MAX_CELLS_IN_ALL = 4_000_000
_MAX_VERTICES = 40_000
# Any coarser, and an outline could lose a whole pass.
_MAX_OUTLINE_ERROR_M = 0.16
# Of the map's width. Thinner passes would blend with the gaps between them, and look paler.
_MIN_PASS_WIDTH = 1 / 120
# A path that crosses the map more often than this would hide it, so it starts switched off.
_MAX_CROSSINGS = 30
_ALL_WEEDS_COLOUR = (226, 96, 36)


class Dots(NamedTuple):
    name: str
    colour: str
    path: str


class ReportLayer(NamedTuple):
    name: str
    density: DensityImage | None
    dots: list[Dots]
    dot_count: int
    is_crowded: bool  # so that some of its plants have no dots
    is_cover: bool = False
    unit: str = ""  # of its photos' shades


class SprayLayer(NamedTuple):
    """Each path is empty where there is too much to draw."""

    is_dry_run: bool
    wet: str
    missed: str
    is_crowded: bool


@dataclass(frozen=True)
class Drawing:
    view: PageView
    grid: DensityGrid | None
    layers: list[ReportLayer]
    outline: str  # of the seen ground; empty where only the cells can show it
    path: str
    shows_path: bool
    pins: list[MapPin]
    spraying: list[SprayLayer]

    @property
    def scale_m(self) -> float:
        return round_down(self.view.width_m / 3)


def draw(
    field: FieldMap, cell_m: float, watched: Indices, applications: list[Application]
) -> Drawing:
    """The `watched` plants get numbers, from 1."""
    cell_m = _readable_cell_m(field, cell_m) if field.seen_m2 else cell_m
    view = PageView(field, cell_m)
    field = view.field
    grid = DensityGrid(field, cell_m) if field.seen_m2 else None
    rings = shapely.get_rings(field.seen)
    if 2 * field.seen_m2 < _MIN_PASS_WIDTH * view.width_m * shapely.length(rings).sum():
        rings = rings[:0]
    paths = np.array([shapely.linestrings(path) for path in field.paths if len(path) > 1], object)
    outline = view.lines(_simplified(rings, view.unit_m, _MAX_OUTLINE_ERROR_M))
    return Drawing(
        view,
        grid,
        _layers(field, view, grid, bool(outline)),
        outline,
        view.lines(_simplified(paths, view.unit_m, view.span_m)),
        shows_path=shapely.length(paths).sum() < _MAX_CROSSINGS * view.span_m,
        pins=view.pins(field.positions[watched]),
        spraying=[_spray_layer(view, applied) for applied in applications],
    )


def _spray_layer(view: PageView, applied: Application) -> SprayLayer:
    missed = applied.position[applied.is_missed]
    fits_wet, fits_missed = 4 * len(applied.patches) <= _MAX_VERTICES, len(missed) <= MAX_DOTS
    return SprayLayer(
        applied.is_dry_run,
        view.lines(list(view.move(applied.patches))) if fits_wet else "",
        view.dots(view.move(missed)) if fits_missed else "",
        is_crowded=not (fits_wet and fits_missed),
    )


def _readable_cell_m(field: FieldMap, cell_m: float) -> float:
    """A multiple of the wanted cell that a screen can show and that keeps the file small."""
    span_m = np.ptp(shapely.total_bounds(field.seen).reshape(2, 2), axis=0).max()
    least_m = math.sqrt(field.seen_m2 * (len(field.kinds) + 1) / _MAX_CELLS_IN_ALL)
    return cell_m * math.ceil(max(least_m, span_m / _MAX_CELLS_ACROSS) / cell_m)


def _layers(
    field: FieldMap, view: PageView, grid: DensityGrid | None, is_outlined: bool
) -> list[ReportLayer]:
    colours, totals, weeds = colours_of(field), field.totals, field.kinds_with(WEED)
    most_dots = 0 if field.of_tiles else min(MAX_DOTS, _MAX_DOTS_IN_ALL // len(totals))

    def dots(kind: int) -> Dots:
        path = view.dots(field.positions[field.kind_indices == kind])
        return Dots(totals[kind].name, css(colours[kind]), path)

    contents: list[tuple[str, Rgb, list[int]]] = [(ALL_WEEDS, _ALL_WEEDS_COLOUR, weeds)]
    contents += [
        (t.name, colours[n], [n])
        for n, t in enumerate(totals)
        if t.placed or t.cover or (t.unplaced and field.of_photos)
    ]
    if field.of_photos:
        return _photo_layers(field, view, contents)
    layers = []
    for name, colour, kinds in contents:
        density = shade(grid, kinds, colour, is_outlined) if grid else None
        count = sum(totals[kind].placed for kind in kinds)
        drawn = [dots(kind) for kind in kinds if totals[kind].placed and count <= most_dots]
        is_crowded = not field.of_tiles and count > most_dots
        layers.append(ReportLayer(name, density, drawn, count, is_crowded))
    if grid and field.has_cover:
        cover = shade(grid, weeds, _ALL_WEEDS_COLOUR, is_outlined, by_count=False)
        layers.append(ReportLayer("weed cover", cover, [], 0, is_crowded=False, is_cover=True))
    return layers


def _photo_layers(
    field: FieldMap, view: PageView, contents: list[tuple[str, Rgb, list[int]]]
) -> list[ReportLayer]:
    """Each by the best measure that the photos have."""
    best = measures_of(field)[-1]
    measured = [(*content, best) for content in contents]
    if field.photos_have_cover and best != COVER:
        measured.append(("weed cover", *contents[0][1:], COVER))
    layers = []
    for name, colour, kinds, measure in measured:
        dots = [
            Dots(text, its_colour, view.dots(field.photos.position[members]))
            for text, its_colour, members in shade_photos(field, kinds, colour, measure)
            if members.any()
        ]
        count = len(field.photos.file)
        layers.append(ReportLayer(name, None, dots, count, is_crowded=False, unit=UNITS[measure]))
    return layers


def _simplified(lines: Polygons, finest_m: float, coarsest_m: float) -> list[Numbers]:
    """Nothing, where they cannot be made small enough."""
    error_m = min(finest_m, coarsest_m)
    while error_m <= coarsest_m:
        lines = shapely.simplify(lines, error_m, preserve_topology=False)
        if shapely.get_num_coordinates(lines).sum() <= _MAX_VERTICES:
            return [shapely.get_coordinates(line) for line in lines if not line.is_empty]
        error_m *= 2
    return []
