"""How ground is laid on the page: north up, or for a long strip turned and cut into rows."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap
from weed_tools.export.grid import MIN_SEEN_SHARE, DensityGrid
from weed_tools.export.moving import moved

# Along the map's longer side. Whole units are then fine enough for the deepest zoom.
_UNITS = 50_000
_STRIP_ASPECT = 3
_PAGE_ASPECT = 1.8
_MAX_ROWS = 8
_AROUND_PHOTOS_M = 5 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


class Row(NamedTuple):
    box: str  # as an SVG viewBox
    from_m: float
    to_m: float


class MapPin(NamedTuple):
    number: int
    row: int
    left: float  # in percent of that row
    top: float


class PageView:
    """`field` is in metres to the right and up the page, whose own y runs down."""

    def __init__(self, field: FieldMap, cell_m: float) -> None:
        points = np.r_[shapely.get_coordinates(field.seen), field.positions]
        photos = field.photos.position[field.photos.are_placed]
        points = np.r_[points, (photos[:, None] + _AROUND_PHOTOS_M).reshape(-1, 2)]
        hull = shapely.convex_hull(shapely.linestrings(np.r_[points, points[:1]]))
        corners, turn = shapely.get_coordinates(hull), _strip_turn(hull, field.paths)
        self.north_deg = _north_deg(field, corners[:1], turn)
        low, size_m = (corners @ turn).min(axis=0), np.ptp(corners @ turn, axis=0)
        self.field, self._turn, self._shift = field, turn, np.zeros(2)
        if (turn != np.eye(2)).any():
            # Cells start where the strip does, and lie evenly about its middle line.
            spare_m = np.ceil(size_m[1] / cell_m - MIN_SEEN_SHARE) * cell_m - size_m[1]
            self._shift = (0, spare_m / 2) - low
            self.field, low = moved(field, self.move), low + self._shift

        width_m, height_m = np.maximum(size_m, 0.5).tolist()
        self.span_m: float = max(width_m, height_m)
        self.unit_m = self.span_m / _UNITS
        self._top_left = low + np.array([0, height_m])
        count = 1
        if width_m > 2 * _STRIP_ASPECT * height_m:
            count = min(round(math.sqrt(width_m / height_m / _PAGE_ASPECT)), _MAX_ROWS)
        # Rows end on whole metres, so that a place can be paced out.
        row_m = width_m if count == 1 else math.ceil(width_m / count - 1e-3)
        margin_m = 0.02 * max(row_m, height_m)
        # A tall field is padded to a square, to fit on a screen.
        side_m = 0 if count > 1 else max(margin_m, (height_m - row_m) / 2)
        self.width_m: float = row_m + 2 * side_m
        self.aspect: float = self.width_m / (height_m + 2 * margin_m)  # of a row
        self._row_m, self._margins_m = row_m, (side_m, margin_m)
        self.rows = []
        for start_m in np.arange(0, 0.999 * width_m, row_m).tolist():
            box = (start_m - side_m, -margin_m, self.width_m, height_m + 2 * margin_m)
            text = " ".join(f"{number / self.unit_m:.0f}" for number in box)
            self.rows.append(Row(text, start_m, min(start_m + row_m, width_m)))

    def move(self, positions: Numbers) -> Numbers:
        """From the map's own metres to those of `field`."""
        return positions @ self._turn + self._shift

    def place(self, positions: Numbers) -> Numbers:
        placed: Numbers = (positions - self._top_left) * (1, -1) / self.unit_m
        return placed

    def pins(self, positions: Numbers) -> list[MapPin]:
        pins = []
        for number, (x, y) in enumerate((self.place(positions) * self.unit_m).tolist(), start=1):
            row = min(max(int(x // self._row_m), 0), len(self.rows) - 1)
            left = 100 * (x - row * self._row_m + self._margins_m[0]) / self.width_m
            top = 100 * (y + self._margins_m[1]) / self.width_m * self.aspect
            pins.append(MapPin(number, row, round(left, 3), round(top, 3)))
        return pins

    def frame(self, grid: DensityGrid) -> dict[str, float]:
        """The attributes of an SVG image with a pixel for each cell."""
        (x, bottom), (right, y) = self.place(np.reshape(grid.bounds, (2, 2))).round(1).tolist()
        return {"x": x, "y": y, "width": round(right - x, 1), "height": round(bottom - y, 1)}

    def lines(self, lines: list[Numbers]) -> str:
        """As SVG path data."""
        parts = []
        for line in lines:
            steps = np.diff(self.place(line).round().astype(int), axis=0, prepend=0)
            x, y, *rest = steps.ravel().tolist()
            parts.append(f"M{x} {y}l{' '.join(map(str, rest))}")
        return "".join(parts)

    def dots(self, positions: Numbers) -> str:
        """As lines of no length, which round caps turn into dots."""
        return "".join(f"M{x:.0f} {y:.0f}h0" for x, y in self.place(positions).tolist())


def _strip_turn(hull: shapely.Geometry, paths: list[Numbers]) -> Numbers:
    """Lays a strip from left to right, as it was first driven. Other ground is not turned."""
    if not hull.area:
        return np.eye(2)
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(hull))[:3], axis=0)
    short, long = sorted(sides, key=lambda side: math.hypot(*side))
    if math.hypot(*long) < _STRIP_ASPECT * math.hypot(*short):
        return np.eye(2)
    start = np.concatenate(paths)[:1] - shapely.get_coordinates(hull.centroid)
    x, y = long / math.hypot(*long) * (-1 if (start @ long > 0).any() else 1)
    return np.array([[x, -y], [y, x]])


def _north_deg(field: FieldMap, position: Numbers, turn: Numbers) -> float | None:
    """Of true north, clockwise from the top of the page."""
    if field.crs is None:
        return None
    further = field.from_degrees(field.to_degrees(position) + np.array([0, 1e-4]))
    return round(math.degrees(math.atan2(*((further - position) @ turn)[0])), 1)
