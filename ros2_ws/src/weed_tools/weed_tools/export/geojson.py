"""GeoJSON as RFC 7946 has it, with a point for each plant."""

import json
from pathlib import Path

from weed_tools.export.field_map import FieldMap
from weed_tools.export.records import as_text, records
from weed_tools.export.staging import staged

_POINT = '{"type":"Point","coordinates":[%s,%s]}'


def write_geojson(field: FieldMap, path: Path, cell_m: float = 1.0) -> None:
    field.need_earth("GeoJSON")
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
