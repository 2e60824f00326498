"""Runs merged into one map. `merging.merge` makes it, and every format is written from it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import SOIL, SUSPECTED, UNKNOWN, WEED, is_background
from weed_core.runs.folders import watched_labels
from weed_core.runs.survey import Cover, Kind, Numbers, Photos, Plants, Survey, Texts, Tiles
from weed_tools.export.earth import from_degrees, to_degrees
from weed_tools.export.run_dates import RunDates

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Polygons = NDArray[np.object_]

# Ground of which less was seen is not shown as seen.
WHOLLY_SEEN = 0.95
_ODOMETRY_WKT = 'LOCAL_CS["odometry",UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'
# Labels of a weed that say nothing of its species.
_NO_SPECIES = (WEED, "plant", UNKNOWN)
# Passes up to so far apart, as tramlines are, survey the ground between them too.
_WIDEST_GAP_M = 40
_OUTLINE_ERROR_M = 0.05


class SpeciesTotal(NamedTuple):
    name: str  # the label, with the role where that is needed to tell it from another
    label: str
    role: str
    placed: int  # plants, or tiles
    unplaced: int
    per_m2: float | None  # of the placed plants, or of those in photos of a known area
    share: float | None  # of the ground, from 0 to 1; only from tiles
    cover: float | None  # of the ground where that was measured, from 0 to 1


@dataclass(frozen=True)
class FieldMap:
    """Positions are metres in `crs`, or in the odometry's frame where that is None."""

    crs: CRS | None
    surveys: list[Survey]  # each once, the oldest first, with their positions as recorded
    dates: list[RunDates]  # one for each survey
    plants: Plants  # each once
    plant_runs: Indices  # into `surveys`
    repeats: Plants  # left out for an earlier pass of their own visit
    cover: Cover  # each piece of ground once
    tiles: Tiles
    tile_runs: Indices
    photos: Photos  # none where any run is a drive
    photo_runs: Indices
    unplaced: Counter[Kind]  # plants, or tiles
    seen: Polygons  # they do not overlap
    paths: list[Numbers]  # one for each survey, perhaps empty
    notes: list[str]

    @property
    def wkt(self) -> str:
        """The CRS for a file. With none at all, readers would assume longitude and latitude."""
        return _ODOMETRY_WKT if self.crs is None else self.crs.to_wkt()

    @cached_property
    def of_tiles(self) -> bool:
        """Whether amounts are shares of the ground instead of plants per square metre."""
        return any(len(run.tiles.label) or run.unplaced_tiles for run in self.surveys)

    @property
    def of_photos(self) -> bool:
        return bool(len(self.photos.file))

    @cached_property
    def photo_counts(self) -> Numbers:
        """(photos, kinds); NaN for a photo that could not be counted."""
        photos = zip(self.photos.counts, self.photos.fault, strict=True)
        return self._by_kind(None if fault else counts for counts, fault in photos)

    @cached_property
    def photo_covers(self) -> Numbers:
        """(photos, kinds), from 0 to 1; NaN where cover was not measured."""
        return self._by_kind(self.photos.cover)

    @cached_property
    def photos_have_cover(self) -> bool:
        return bool(np.isfinite(self.photo_covers).any())

    @cached_property
    def sampled_m2(self) -> float:
        """The ground in the counted photos whose area is known."""
        return (
            0 if self.of_tiles else float(np.nansum(self.photos.area_m2[self.photos.fault == ""]))
        )

    @cached_property
    def seen_m2(self) -> float:
        return float(shapely.area(self.seen).sum())

    @cached_property
    def seen_share(self) -> float:
        """Of the ground that the passes span, with the gaps between them."""
        outline = shapely.union_all(shapely.simplify(self.seen, _OUTLINE_ERROR_M))
        # With round joins, the inner corner of a field would be filled in too.
        grown = outline.buffer(_WIDEST_GAP_M / 2, join_style="mitre")
        spanned = grown.buffer(-_WIDEST_GAP_M / 2, join_style="mitre") & outline.convex_hull
        return self.seen_m2 / (self.seen_m2 + float(spanned.difference(outline).area) or 1)

    @property
    def has_cover(self) -> bool:
        return bool(len(self.cover.area_m2))

    @property
    def totals_have_density(self) -> bool:
        return self.totals[0].per_m2 is not None

    @property
    def totals_have_cover(self) -> bool:
        return self.totals[0].cover is not None

    @cached_property
    def positions(self) -> Numbers:
        """Of the plants, or of the tiles' middles."""
        return self.tiles.corners.mean(axis=1) if self.of_tiles else self.plants.position

    @cached_property
    def kinds(self) -> list[Kind]:
        """In the order of their labels. The unknown is always there, and last."""
        unknown = (UNKNOWN, UNKNOWN)
        found = {*self._placed_kinds(), *self.unplaced, *self._covering_kinds}
        return [*sorted(found - {unknown}), unknown]

    @cached_property
    def kind_indices(self) -> Indices:
        """For each plant or tile, its place in `kinds` and in `totals`."""
        placed = self.tiles if self.of_tiles else self.plants
        return self.indices_of(placed.label, placed.role)

    @cached_property
    def cover_kinds(self) -> Indices:
        """For each row of `cover`; -1 for soil."""
        return self.indices_of(self.cover.label, self.cover.role)

    def indices_of(self, labels: Texts, roles: Texts, missing: int = -1) -> Indices:
        index_of = {kind: index for index, kind in enumerate(self.kinds)}
        kinds = zip(labels.tolist(), roles.tolist(), strict=True)
        return np.fromiter(map(index_of.get, kinds, repeat(missing)), np.int64)

    def kinds_with(self, role: str) -> list[int]:
        """A model's class for bare ground has the role unknown, but is no plant."""
        return [
            index
            for index, (label, its_role) in enumerate(self.kinds)
            if its_role == role and not is_background(label)
        ]

    def with_doubtful(self, kinds: list[int]) -> list[int]:
        """These weeds, and all plants that may be one of them."""
        weeds = self.kinds_with(WEED)
        unnamed = [kind for kind in weeds if fold_label(self.kinds[kind][0]) in _NO_SPECIES]
        return sorted({*kinds, *unnamed, *self.kinds_with(SUSPECTED), *self.kinds_with(UNKNOWN)})

    @cached_property
    def is_watched(self) -> Mask:
        """For each of `kinds`."""
        return are_watched(self.kinds, self.surveys)

    @cached_property
    def totals(self) -> list[SpeciesTotal]:
        counts = np.bincount(self.kind_indices, minlength=len(self.kinds)).tolist()
        roles_of = Counter(label for label, role in self.kinds if role != SUSPECTED)
        return [
            SpeciesTotal(
                f"{label} ({role})" if role == SUSPECTED or roles_of[label] > 1 else label,
                label,
                role,
                count,
                self.unplaced[label, role],
                per_m2,
                share,
                cover,
            )
            for (label, role), count, per_m2, share, cover in zip(
                self.kinds,
                counts,
                self._densities(counts),
                self._shares(),
                self._covers(),
                strict=True,
            )
        ]

    def to_degrees(self, positions: Numbers) -> Numbers:
        """(..., 2) of longitude and latitude. `shapely.transform` can take this method."""
        return to_degrees(self.need_earth("longitude and latitude"), positions)

    def from_degrees(self, degrees: Numbers) -> Numbers:
        return from_degrees(self.need_earth("longitude and latitude"), degrees)

    def need_earth(self, what: str) -> CRS:
        if self.crs is None:
            raise WeedscoutError(
                f"{what} needs positions on the earth, and GNSS gave none in {self._run_names()}; "
                "write .html or .csv instead"
            )
        return self.crs

    def need_seen_ground(self, what: str) -> None:
        if self.of_photos:
            raise WeedscoutError(
                f"{what} needs a drive's seen ground, and photos are only samples of a field; "
                "write .html or .gpkg for their counts"
            )
        if not self.seen_m2:
            raise WeedscoutError(
                f"{what} needs seen ground, and {self._run_names()} recorded none; "
                "write .html or .csv for the counts"
            )

    def _run_names(self) -> str:
        return ", ".join(str(run.folder) for run in self.surveys)

    def _placed_kinds(self) -> Iterable[Kind]:
        placed = self.tiles if self.of_tiles else self.plants
        return zip(placed.label.tolist(), placed.role.tolist(), strict=True)

    @property
    def _covering_kinds(self) -> set[Kind]:
        kinds = zip(self.cover.label.tolist(), self.cover.role.tolist(), strict=True)
        in_photos = chain.from_iterable(self.photos.counts)
        return {kind for kind in {*kinds, *in_photos} if kind[1] != SOIL}

    def _by_kind(self, photos: Iterable[Mapping[Kind, float] | None]) -> Numbers:
        rows = [[np.nan if p is None else p.get(kind, 0) for kind in self.kinds] for p in photos]
        return np.array(rows, float).reshape(-1, len(self.kinds))

    def _densities(self, counts: list[int]) -> list[float | None]:
        if self.sampled_m2:
            sampled = np.nansum(self.photo_counts[np.isfinite(self.photos.area_m2)], axis=0)
            return list((sampled / self.sampled_m2).tolist())
        has_density = self.seen_m2 > 0 and not self.of_tiles
        return [count / self.seen_m2 if has_density else None for count in counts]

    def _covers(self) -> list[float | None]:
        if self.photos_have_cover and not self.of_tiles:
            return list(np.nanmean(self.photo_covers, axis=0).tolist())
        if not self.has_cover:
            return [None] * len(self.kinds)
        areas_m2 = np.bincount(self.cover_kinds + 1, self.cover.area_m2, len(self.kinds) + 1)
        return list((areas_m2[1:] / areas_m2.sum()).tolist())

    def _shares(self) -> list[float | None]:
        if not self.of_tiles:
            return [None] * len(self.kinds)
        if len(self.tiles.label):
            areas_m2 = np.abs(signed_areas(self.tiles.corners))
            amounts = np.bincount(self.kind_indices, areas_m2, len(self.kinds))
        else:  # With no positions, each tile weighs the same.
            amounts = np.array([self.unplaced[kind] for kind in self.kinds])
        return list((amounts / amounts.sum()).tolist())


def are_watched(kinds: Iterable[Kind], runs: list[Survey]) -> Mask:
    """Suspected, or of a species that any of the runs watched for."""
    labels = watched_labels(run.description for run in runs)
    is_watched = cache(lambda kind: kind[1] == SUSPECTED or fold_label(kind[0]) in labels)
    return np.fromiter(map(is_watched, kinds), bool)


def signed_areas(corners: Numbers) -> Numbers:
    """Of (n, corners, 2) outlines; positive where they run anticlockwise."""
    x, y = np.moveaxis(corners - corners[:, :1], -1, 0)
    areas: Numbers = (x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(axis=1) / 2
    return areas
