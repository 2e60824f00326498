"""A map in other metres, for a grid that follows a strip or a sprayer's rows."""

from collections.abc import Callable
from dataclasses import replace

import shapely

from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap


def moved(field: FieldMap, place: Callable[[Numbers], Numbers]) -> FieldMap:
    """`place` takes (..., 2) positions. The result is no longer tied to the earth."""
    return replace(
        field,
        crs=None,
        seen=shapely.transform(field.seen, place),
        plants=field.plants._replace(position=place(field.plants.position)),
        repeats=field.repeats._replace(position=place(field.repeats.position)),
        cover=field.cover._replace(position=place(field.cover.position)),
        tiles=field.tiles._replace(corners=place(field.tiles.corners)),
        photos=field.photos._replace(position=place(field.photos.position)),
        paths=[place(path) for path in field.paths],
    )
