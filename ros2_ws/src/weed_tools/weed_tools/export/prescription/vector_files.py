"""The user's own vector files: field boundaries and no-spray zones.

A shape that was passed over may be a pond, so a file is read whole or refused.
"""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.earth import WGS_84
from weed_tools.export.field_map import Indices
from weed_tools.export.prescription.outlines import Shapes, parts_of
from weed_tools.export.prescription.task_fields import Purpose, is_task_file, read_task_fields

MAX_FEATURES = 100_000
MAX_UNPACKED_MB = 500
_LAYER_MARK = "|layername="  # as QGIS writes it
# An edge that is straight in one CRS bends in another, but under a millimetre over this length.
_LONGEST_EDGE_M = 100.0
_EARTH_GIRTH_M = 4e7
_WGS_84_RADIUS_M = 6378137
# PROJ states 1 m for ETRS89 and its like, which are what RTK corrections come in.
_SAME_DATUM_M = 1.0
_ARCHIVES = (".zip", ".kmz")
# In an archive, these hold no shapes or belong to a file that does. Any other must be readable.
_BESIDE_SHAPES = (
    *(".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qpj", ".fix", ".aih", ".ain"),
    *(".atx", ".dat", ".id", ".map", ".ind", ".mid", ".xsd", ".gfs", ".csvt", ".xml", ".bin"),
    *(".qml", ".qmd", ".sld", ".lyr", ".txt", ".md", ".ini", ".db", ".pdf", ".htm", ".html"),
    *(".doc", ".docx", ".png", ".jpg", ".jpeg", ".gif"),
)


class Features(NamedTuple):
    """A row for each single polygon, line or point. It may be invalid."""

    shape: Shapes  # in longitude and latitude
    layer: Texts
    feature: Indices  # equal for the parts of one
    purpose: Indices
    error_m: Numbers  # of the conversion from an old datum

    def where(self, is_wanted: NDArray[np.bool_]) -> "Features":
        return Features._make(column[is_wanted] for column in self)


def locate(name: str, folder: Path) -> tuple[Path, str]:
    """The file and its layer, if one is named. The plan may have been typed on Windows."""
    file, _, layer = name.replace("\\", "/").partition(_LAYER_MARK)
    return folder / (Path(file).expanduser() if file.startswith("~/") else file), layer


def read_features(name: str, folder: Path) -> Features:
    path, layer = locate(name, folder)
    if not path.exists():
        raise WeedscoutError(f"{path} does not exist")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL's, of faulty rings, which are mended later
            features = join(list(_read(path, layer)))
        if layer and not len(features.shape):
            layers = dict.fromkeys(join(list(_read(path, ""))).layer)
            raise ValueError(f"it has no layer {layer}, only {', '.join(layers)}")
        return features
    except (DataSourceError, DataLayerError) as error:
        cause = str(error).partition("; It might help")[0].rstrip(".")
    except ProjError:
        cause = "its coordinates do not fit its coordinate system; assign the right one in a GIS"
    except UnicodeEncodeError:
        cause = "its path is not UTF-8; rename the file or its folder"
    except (
        ValueError,
        BadZipFile,
        ElementTree.ParseError,
        expat.ExpatError,
        RuntimeError,
    ) as error:
        cause = str(error)
    raise WeedscoutError(f"cannot use {path}: {cause}")


def join(parts: Sequence[Features]) -> Features:
    parts = [_features(np.empty(0, object), ""), *parts]
    firsts = np.cumsum([0, *(part.feature.max(initial=-1) + 1 for part in parts)])
    parts = [one._replace(feature=one.feature + n) for one, n in zip(parts, firsts, strict=False)]
    return Features._make(map(np.concatenate, zip(*parts, strict=True)))


def _read(path: Path, layer: str) -> Iterator[Features]:
    """Only `layer`, if it is named."""
    if path.is_dir() and path.suffix.lower() != ".gdb":
        # GDAL would read every shapefile in it, and so an earlier prescription too.
        if not (
            tasks := [file for file in path.iterdir() if file.is_file() and is_task_file(file)]
        ):
            raise ValueError("it is a folder; name a file in it")
        for task in tasks:
            yield from _read(task, layer)
    elif path.suffix.lower() in _ARCHIVES:
        with TemporaryDirectory() as folder:
            for file in _unpack(path, Path(folder)):
                yield from _read(file, layer)
    elif is_task_file(path):
        for field, purpose, shape in read_task_fields(path):
            if layer in ("", field):
                # Fields are told apart by where the robot drove, so they need no layers.
                yield _features(np.array([shape]), field if layer else "ISOXML", purpose)
    else:
        layers = pyogrio.list_layers(path)
        read = [
            _read_layer(path, index, name)
            for index, (name, has_shapes) in enumerate(layers)
            if has_shapes and layer in ("", name)
        ]
        if not layer and not read:
            raise ValueError(f"{path.name} is a table without shapes")
        if not layer or len(layers) == len(read):
            _refuse_lost_shapes(path, join(read).shape)
        yield from read


def _unpack(path: Path, folder: Path) -> list[Path]:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 10**6:
            raise ValueError(f"it unpacks to over {MAX_UNPACKED_MB} MB; cut it down to this field")
        archive.extractall(folder)
    files = []
    for file in sorted(folder.rglob("*")):
        *within, name = file.relative_to(folder).parts
        if name.startswith(".") or any(
            part.lower().endswith((".gdb", "__macosx")) for part in within
        ):
            continue
        suffix = file.suffix.lower()
        if suffix in _ARCHIVES:
            raise ValueError(f"it holds another archive, {name}; unpack it")
        if suffix == ".gdb" or (
            file.is_file() and (suffix not in _BESIDE_SHAPES or is_task_file(file))
        ):
            files.append(file)
    return files


def _read_layer(path: Path, index: int, name: str) -> Features:
    about, _, encoded, _ = pyogrio.raw.read(
        path, index, columns=[], force_2d=True, max_features=MAX_FEATURES + 1
    )
    if len(encoded) > MAX_FEATURES:
        raise ValueError(f"it has more than {MAX_FEATURES} features; cut it down to this field")
    shapes = shapely.from_wkb(encoded, on_invalid="fix")
    # GDAL gives the same for a feature that it could not read.
    if (shapely.is_missing(shapes) | shapely.is_empty(shapes)).any():
        raise ValueError("a feature has no shape, or a damaged one; mend or delete it in a GIS")
    if not len(shapes):
        return _features(shapes, name)
    if not about["crs"]:
        raise ValueError("it names no coordinate system; a shapefile needs its .prj beside it")
    shapes, error_m = _to_earth(shapes, CRS(about["crs"]))
    return _features(shapes, name, error_m=error_m)


def _features(
    shapes: Shapes, layer: str, purpose: Purpose = Purpose.OUTLINE, error_m: float = 0.0
) -> Features:
    if not (np.abs(shapely.get_coordinates(shapes)) <= 180).all():
        raise ProjError("off the earth")
    owners = np.arange(len(shapes))
    while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
        shapes, index = shapely.get_parts(shapes, return_index=True)
        owners = owners[index]
    layers, purposes, errors_m = (
        np.full(len(shapes), value, kind)
        for value, kind in ((layer, object), (purpose, np.int64), (error_m, float))
    )
    return Features(shapes, layers, owners, purposes, errors_m).where(~shapely.is_empty(shapes))


def _to_earth(shapes: Shapes, crs: CRS) -> tuple[Shapes, float]:
    """Also how far off the result may be. Without a known shift, an old datum is 100 m off."""
    is_modern = crs.ellipsoid is not None and crs.ellipsoid.semi_major_metre == _WGS_84_RADIUS_M
    transformer = Transformer.from_crs(crs, WGS_84, always_xy=True, allow_ballpark=is_modern)
    if crs.is_projected:
        if not shapely.length(shapes).sum() < _EARTH_GIRTH_M:
            raise ProjError("too long")
        # It would also mend a faulty ring, in its own way.
        is_valid = shapely.is_valid(shapes)
        shapes[is_valid] = shapely.segmentize(shapes[is_valid], _LONGEST_EDGE_M)
    shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    with suppress(ProjError):  # where there was no choice of operations
        transformer = transformer.get_last_used_operation()
    is_exact = is_modern or transformer.accuracy <= _SAME_DATUM_M
    return shapes, 0.0 if is_exact else transformer.accuracy


def _refuse_lost_shapes(path: Path, shapes: Shapes) -> None:
    """From these two formats, GDAL drops what it does not understand without a word."""
    if path.suffix.lower() == ".kml":
        # Like GDAL, it lets a prefix go undeclared.
        parser, tags = expat.ParserCreate(), []
        parser.StartElementHandler = lambda name, _: tags.append(name.rpartition(":")[2])
        parser.Parse(path.read_bytes(), True)
        if "NetworkLink" in tags:
            raise ValueError("it links to another file, which is not read; save the places in it")
        written = tags.count("coordinates") + tags.count("Track")
    elif path.suffix.lower() in (".geojson", ".json"):
        written = _count_sequences(json.loads(path.read_text("utf-8-sig", errors="replace")))
    else:
        return
    parts = parts_of(shapes)
    if len(parts) + shapely.get_num_interior_rings(parts).sum() < written:
        raise ValueError("some of its shapes are damaged or not standard; save it again in a GIS")


def _count_sequences(geojson: Any) -> int:
    """Its rings, lines and points."""
    if isinstance(geojson, list):
        return sum(map(_count_sequences, geojson))
    if not isinstance(geojson, dict):
        return 0
    if "coordinates" in geojson:
        sequences = [geojson["coordinates"]]
        depths = {"MultiPoint": 1, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}
        for _ in range(depths.get(geojson.get("type", ""), 0)):
            sequences = [one for some in sequences if isinstance(some, list) for one in some]
        return len(sequences)
    match geojson:
        # Drawing tools on the web save a circle so.
        case {"properties": {"radius": radius}, "geometry": {"type": "Point"}} if radius:
            raise ValueError("it has a circle as a point with a radius; draw that as a polygon")
    return _count_sequences([geojson.get(key) for key in ("features", "geometry", "geometries")])
