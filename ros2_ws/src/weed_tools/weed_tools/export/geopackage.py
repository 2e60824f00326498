"""A GeoPackage that holds the whole map."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyogrio import raw
from pyogrio.errors import DataLayerError, DataSourceError

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import as_unicode
from weed_tools.export.application import Application, applications_of
from weed_tools.export.field_map import FieldMap, Polygons, SpeciesTotal
from weed_tools.export.grid import DensityGrid
from weed_tools.export.photo_points import is_count, photo_table
from weed_tools.export.records import Table, records, run_name, with_columns
from weed_tools.export.staging import staged

# Older readers warn of later versions, which add nothing that we use.
_VERSION = "1.2"


def write_geopackage(field: FieldMap, path: Path, cell_m: float) -> None:
    grid = DensityGrid(field, cell_m) if field.seen_m2 else None

    def write(layer: str, table: Table, kind: str | None, shapes: Polygons | None) -> None:
        whole = [n for n in table if n == "id" or (layer == "photos" and is_count(n))]
        is_missing = [np.isnan(column) if name in whole else None for name, column in table.items()]
        table |= {name: np.nan_to_num(table[name]).astype(np.int64) for name in whole}
        raw.write(
            str(draft),
            None if shapes is None else shapely.to_wkb(shapes),
            list(table.values()),
            list(table),
            field_mask=is_missing,
            layer=layer,
            driver="GPKG",
            geometry_type=kind,
            crs=field.wkt if kind else None,
            dataset_options={"VERSION": _VERSION},
        )

    try:
        # Made elsewhere, since pyogrio takes a "!" in a folder's name for an archive.
        with staged(path) as partial, TemporaryDirectory() as folder:
            draft = Path(folder, "map.gpkg")
            if field.of_photos:
                points = shapely.points(field.photos.position)
                points[~field.photos.are_placed] = None
                write("photos", photo_table(field), "Point", points)
            write("tiles" if field.of_tiles else "plants", *_plants_or_tiles(field, cell_m))
            if grid:
                write("density", _density(grid), "Polygon", grid.boxes())
            write("seen", {"area_m2": shapely.area(field.seen)}, "Polygon", field.seen)
            write("path", *_paths(field))
            if applications := applications_of(field):
                write("sprayed", *_sprayed(applications))
                write("not_sprayed", *_not_sprayed(applications))
            write("totals", _totals(field), None, None)
            notes = np.array([as_unicode(note) for note in field.notes], object)
            write("notes", {"note": notes}, None, None)
            shutil.copyfile(draft, partial)
    except (DataLayerError, DataSourceError) as error:
        raise WeedscoutError(str(error)) from error


def _plants_or_tiles(field: FieldMap, cell_m: float) -> tuple[Table, str, Polygons]:
    table, positions = records(field, cell_m)
    placed = (
        shapely.polygons(field.tiles.corners)
        if field.of_tiles
        else shapely.points(field.plants.position)
    )
    shapes = np.concatenate([placed, np.full(len(positions) - len(placed), None)])
    return table, "Polygon" if field.of_tiles else "Point", shapes


def _density(grid: DensityGrid) -> Table:
    layers = ((name, amounts.astype(np.float32)) for name, _, amounts in grid.layers())
    return with_columns({"seen_m2": grid.seen_m2}, layers)


def _paths(field: FieldMap) -> tuple[Table, str, Polygons]:
    driven = [
        (run_name(run.folder), shapely.linestrings(path))
        for run, path in zip(field.surveys, field.paths, strict=True)
        if len(path) > 1
    ]
    runs, lines = np.array(driven, object).reshape(-1, 2).T
    return {"run": runs, "length_m": shapely.length(lines)}, "LineString", lines


def _sprayed(applications: list[Application]) -> tuple[Table, str, Polygons]:
    wet = np.concatenate([each.wet for each in applications])
    is_dry = np.concatenate([np.full(len(each.patches), each.is_dry_run) for each in applications])
    areas_m2 = shapely.area(wet)
    has_area = areas_m2 > 0
    return {"area_m2": areas_m2[has_area], "dry_run": is_dry[has_area]}, "Polygon", wet[has_area]


def _not_sprayed(applications: list[Application]) -> tuple[Table, str, Polygons]:
    parts = [
        (each.label, each.outcome, np.full(len(each.label), each.is_dry_run), each.position)
        for each in applications
    ]
    is_missed = np.concatenate([each.is_missed for each in applications])
    labels, reasons, is_dry, places = (
        np.concatenate(c)[is_missed] for c in zip(*parts, strict=True)
    )
    return {"label": labels, "reason": reasons, "dry_run": is_dry}, "Point", shapely.points(places)


def _totals(field: FieldMap) -> Table:
    types = {"label": object, "role": object, "placed": np.int64, "unplaced": np.int64}
    types["share" if field.of_tiles else "per_m2"] = float
    if field.totals_have_cover:
        types["cover"] = float
    columns = dict(zip(SpeciesTotal._fields, zip(*field.totals, strict=True), strict=True))
    return {name: np.array(columns[name], kind) for name, kind in types.items()}
