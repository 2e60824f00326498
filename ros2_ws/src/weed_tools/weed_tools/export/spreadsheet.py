"""CSV with a row for each plant."""

from pathlib import Path

from weed_core.common.labels import as_cell
from weed_tools.export.field_map import FieldMap
from weed_tools.export.records import as_text, records
from weed_tools.export.staging import staged

_EXCEL_ROWS = 2**20


def write_csv(field: FieldMap, path: Path, cell_m: float = 1.0) -> list[str]:
    table, positions = records(field, cell_m)
    if field.crs is None:
        table["x_m"], table["y_m"] = positions.T
    else:
        table["longitude"], table["latitude"] = field.to_degrees(positions).T
    if field.has_cover:  # last, so that the other columns are where they are without it
        table["cover"] = table.pop("cover")
    # Excel reads UTF-8 only after a byte order mark.
    with staged(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(table) + "\r\n")
        for rows in as_text(table, as_cell, missing=""):
            file.write("\r\n".join(map(",".join, rows)) + "\r\n")
    if len(positions) >= _EXCEL_ROWS:
        return [f"{path} has more rows than the {_EXCEL_ROWS:,} that a spreadsheet loads"]
    return []
