"""GeoJSON as RFC 7946 has it, with a point for each plant or photo."""

import json
import math
from pathlib import Path
from typing import Any

from weed_core.common.files import write_atomically
from weed_tools.export.field_map import FieldMap
from weed_tools.export.photo_points import is_count, photo_table
from weed_tools.export.records import DEGREE_DECIMALS, as_text, records
from weed_tools.export.staging import staged

_POINT = '{"type":"Point","coordinates":[%s,%s]}'


def write_geojson(field: FieldMap, path: Path, cell_m: float = 1.0) -> None:
    field.need_earth("GeoJSON")
    if field.of_photos:
        write_atomically(path, _of_photos(field).encode(), durably=True)
        return
    table, positions = records(field, cell_m)
    properties = ",".join(f'"{name}":%s' for name in table)
    feature = f'{{"type":"Feature","properties":{{{properties}}},"geometry":{_POINT}}}'
    table["longitude"], table["latitude"] = field.to_degrees(positions).T
    with staged(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for batch, rows in enumerate(as_text(table, json.dumps, missing="null")):
            features = ",\n".join(map(feature.__mod__, rows))
            file.write(",\n" if batch else "\n")
            file.write(features.replace(_POINT % ("null", "null"), "null"))
        file.write("\n]}\n")


def _of_photos(field: FieldMap) -> str:
    def plain(name: str, value: Any) -> Any:
        if isinstance(value, float) and math.isnan(value):
            return None
        return int(value) if is_count(name) else value

    table = photo_table(field)
    degrees = field.to_degrees(field.photos.position).round(DEGREE_DECIMALS).tolist()
    features = [
        {
            "type": "Feature",
            "properties": {name: plain(name, column[row]) for name, column in table.items()},
            "geometry": {"type": "Point", "coordinates": degrees[row]} if is_placed else None,
        }
        for row, is_placed in enumerate(field.photos.are_placed)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}) + "\n"
