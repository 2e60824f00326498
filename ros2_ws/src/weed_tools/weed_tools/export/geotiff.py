"""A GeoTIFF of density and cover, with a band for each species."""

from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from weed_core.common.errors import WeedscoutError
from weed_tools.export.field_map import FieldMap
from weed_tools.export.grid import DensityGrid
from weed_tools.export.staging import staged

_BLOCK_CELLS = 256
# Only GDAL reads a file that leaves its empty blocks out, so small files keep theirs.
_MAX_FULL_BLOCKS = 400
_MAX_SIDE_CELLS = 250_000


def write_geotiff(field: FieldMap, path: Path, cell_m: float) -> None:
    grid = DensityGrid(field, cell_m)
    height, width = grid.shape
    if max(grid.shape) > _MAX_SIDE_CELLS:
        raise WeedscoutError(
            f"a GeoTIFF of {width} by {height} cells is too large; "
            "choose larger cells, or map each field on its own"
        )
    down, across = -(-height // _BLOCK_CELLS), -(-width // _BLOCK_CELLS)
    block_of_cell = grid.rows // _BLOCK_CELLS * across + grid.columns // _BLOCK_CELLS
    order = np.argsort(block_of_cell)
    blocks, starts = np.unique(block_of_cell[order], return_index=True)
    cells_of_block = np.split(order, starts[1:])
    west, _, _, north = grid.bounds
    profile = {
        "driver": "GTiff",
        "width": width,
        "height": height,
        "count": (len(field.totals) + 1) * (1 + field.has_cover),
        "dtype": "float32",
        "nodata": np.nan,
        "crs": field.wkt,
        "transform": rasterio.Affine(cell_m, 0, west, 0, -cell_m, north),
        "tiled": True,
        "blockxsize": _BLOCK_CELLS,
        "blockysize": _BLOCK_CELLS,
        "interleave": "band",
        "compress": "deflate",
        "sparse_ok": down * across > _MAX_FULL_BLOCKS,
    }
    # Made in memory, since GDAL only logs a full disk when it closes a file.
    with rasterio.MemoryFile() as draft:
        with draft.open(**profile) as raster:
            raster.update_tags(**_tags(field))
            for band, (name, unit, amounts) in enumerate(grid.layers(), start=1):
                raster.set_band_description(band, name)
                raster.set_band_unit(band, unit)
                for block, cells in zip(blocks.tolist(), cells_of_block, strict=True):
                    top, left = (_BLOCK_CELLS * index for index in divmod(block, across))
                    shape = min(_BLOCK_CELLS, height - top), min(_BLOCK_CELLS, width - left)
                    values = np.full(shape, np.nan, np.float32)
                    values[grid.rows[cells] - top, grid.columns[cells] - left] = amounts[cells]
                    raster.write(values, band, window=Window(left, top, *shape[::-1]))
        with staged(path) as partial:
            partial.write_bytes(draft.getbuffer())


def _tags(field: FieldMap) -> dict[str, str]:
    tags = {"seen_m2": f"{field.seen_m2:.1f}"}
    known_m = field.plants.uncertainty_m[np.isfinite(field.plants.uncertainty_m)]
    if len(known_m):
        tags["median_uncertainty_m"] = f"{np.median(known_m):.3f}"
        tags["max_uncertainty_m"] = f"{known_m.max():.3f}"
    return tags
