"""The user's own vector files: field boundaries and no-spray zones."""

import warnings
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from weed_core.common.errors import WeedscoutError
from weed_tools.export.earth import WGS_84

Shapes = NDArray[np.object_]

MAX_FEATURES = 100_000
_LAYER_MARK = "|layername="  # as QGIS writes it
# An edge that is straight in one CRS bends in another, but under a millimetre over this length.
_LONGEST_EDGE_M = 100.0
_EARTH_GIRTH_M = 4e7
# Of its length: a walk round a pond never ends just where it began.
_MAX_RING_GAP = 0.1


def locate(name: str, folder: Path) -> tuple[Path, str]:
    """The file and its layer, if one is named. The plan may have been typed on Windows."""
    file, _, layer = name.replace("\\", "/").partition(_LAYER_MARK)
    return folder / (Path(file).expanduser() if file.startswith("~/") else file), layer


def read_layers(name: str, folder: Path) -> dict[str, Shapes]:
    """Valid single polygons, lines and points, in longitude and latitude."""
    path, layer = locate(name, folder)
    if not path.exists():
        raise WeedscoutError(f"{path} does not exist")
    # GDAL would read every shapefile in it, and so an earlier prescription too.
    if path.is_dir() and path.suffix.lower() != ".gdb":
        raise WeedscoutError(f"{path} is a folder; name a file in it")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GDAL's, of faulty rings, which are mended below
            layers = [layer for layer, kind in pyogrio.list_layers(path) if kind]
            if layer and layer not in layers:
                raise ValueError(f"it has no layer {layer}, only {', '.join(layers)}")
            return {one: _read_layer(path, one) for one in ([layer] if layer else layers)}
    except (DataSourceError, DataLayerError) as error:
        cause = str(error).partition("; It might help")[0].rstrip(".")
    except ProjError:
        cause = "its coordinates do not fit its coordinate system; assign the right one in a GIS"
    except UnicodeEncodeError:
        cause = "its path is not UTF-8; rename the file or its folder"
    except ValueError as error:
        cause = str(error)
    raise WeedscoutError(f"cannot use {path}: {cause}")


def polygons_of(shapes: Shapes) -> Shapes:
    parts = _parts(shapes)
    polygons: Shapes = parts[shapely.get_dimensions(parts) == 2]
    return polygons


def _read_layer(path: Path, layer: str) -> Shapes:
    about, _, encoded, _ = pyogrio.raw.read(
        path, layer, columns=[], force_2d=True, max_features=MAX_FEATURES + 1
    )
    if len(encoded) > MAX_FEATURES:
        raise ValueError(f"it has more than {MAX_FEATURES} features; cut it down to this field")
    shapes = shapely.from_wkb(encoded, on_invalid="fix")
    # GDAL gives the same for a feature that it could not read, and that may be a pond.
    if shapely.is_missing(shapes).any():
        raise ValueError("a feature has no shape, or a damaged one; mend or delete it in a GIS")
    if not len(shapes):
        return np.array([], object)
    if not about["crs"]:
        raise ValueError("it names no coordinate system; a shapefile needs its .prj beside it")
    return _mended(_to_earth(_parts(shapes), CRS(about["crs"])))


def _to_earth(shapes: Shapes, crs: CRS) -> Shapes:
    transformer = Transformer.from_crs(crs, WGS_84, always_xy=True)
    if crs.is_projected:
        if not shapely.length(shapes).sum() < _EARTH_GIRTH_M:
            raise ProjError("too long")
        shapes = shapely.segmentize(_mended(shapes), _LONGEST_EDGE_M)
    shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shapes)) <= 180).all():
        raise ProjError("off the earth")
    return shapes


def _mended(shapes: Shapes) -> Shapes:
    """A closed line, as drawn in Google Earth or walked with a receiver, stands for its inside."""
    gaps = shapely.distance(shapely.get_point(shapes, 0), shapely.get_point(shapes, -1))
    rings = (gaps <= _MAX_RING_GAP * shapely.length(shapes)) & (shapely.get_num_points(shapes) > 3)
    shapes[rings] = [shapely.Polygon(line) for line in shapes[rings]]
    # The default method would turn ground that a ring circles twice into a hole.
    return _parts(shapely.make_valid(shapes, method="structure"))


def _parts(shapes: Shapes) -> Shapes:
    """Twice, since a collection may hold multi-polygons."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    filled: Shapes = parts[~shapely.is_empty(parts)]
    return filled
