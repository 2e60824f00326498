"""A prescription as ISOXML (ISO 11783-10): one task with a grid of treatment zones.

It is version 3, which terminals of version 4 read too, with a grid of type 1: unlike a grid of
rates, its named zones keep unseen and unknown ground apart from clean ground.
"""

import io
import math
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import isoxml.models.base.v3 as iso
import numpy as np
import shapely
from isoxml.converter.np_grid import from_numpy_array_to_type_1
from isoxml.converter.shapely_geom import ShapelyConverterV3
from isoxml.models.ddi_entities import DDEntity
from isoxml.util.isoxml_io import isoxml_to_text
from numpy.typing import NDArray
from rasterio import Affine, features

from weed_core import __version__
from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.roles import UNKNOWN
from weed_core.geometry.plane import LocalPlane
from weed_core.runs.survey import Numbers
from weed_tools.export.prescription.doses import SPRAY, Prescription
from weed_tools.export.prescription.outlines import polygons_of
from weed_tools.export.prescription.vector_files import locate

TASK_FILE, _GRID_FILE, _FOLDER = "TASKDATA.XML", "GRD00001.BIN", "TASKDATA"
# Every terminal that does position-based control takes a grid of so many rows and columns.
SURE_GRID_CELLS = 350
_FINE_CELL_M, _FINEST_CELL_M = 0.25, 0.02
# Of the liquid that the zones themselves take.
_VOLUME_TOLERANCE = 0.15
_REFINEMENT = 1.3
_ROWS_AT_ONCE = 64
_SLACK_M = 1e-4
_VOLUME_PER_AREA = DDEntity.from_id(1)
_MM3_M2_IN_L_HA = 100
_STEPS_IN_L_HA = round(_MM3_M2_IN_L_HA / _VOLUME_PER_AREA.bit_resolution)
_MAX_NAME_CHARACTERS = 32


class NorthGrid(NamedTuple):
    """Row 0 is the southernmost, and the plane's origin is the grid's south-west corner."""

    plane: LocalPlane
    cell_m: float
    codes: NDArray[np.uint8]
    areas_m2: Numbers  # of each dose


def files_of(out: Path) -> list[Path]:
    if out.suffix.lower() == ".zip":
        return [out]
    if out.name != TASK_FILE:
        raise WeedscoutError(
            f"terminals look only for {TASK_FILE} in upper case, in a folder {_FOLDER}; "
            f"write {out.parent / _FOLDER / TASK_FILE} or a .zip"
        )
    return [out, out.with_name(_GRID_FILE)]


def lay_north_grid(prescription: Prescription) -> NorthGrid:
    """A cell gets the highest dose that it overlaps, and none unless all of it is allowed.

    Under slanted rows that takes more liquid, so the cells shrink until it is little more. If the
    largest grid is still too coarse for that, each cell gets the dose at its middle.
    """
    rows, spraying = prescription.limits.plane, prescription.plan.spraying
    allowed = shapely.transform(prescription.limits.allowed, rows.to_lon_lat)
    west, south, _, _ = allowed.bounds
    plane = LocalPlane(south, west)
    allowed = shapely.transform(allowed, plane.from_lon_lat)
    span_m, section_m = max(allowed.bounds), spraying.section_width_m
    if not (most := int(section_m / max(span_m / spraying.max_grid_cells, _FINEST_CELL_M))):
        raise WeedscoutError(
            f"a grid with a cell for each section would have more than {spraying.max_grid_cells:g} "
            "cells along a side; give a larger max_grid_cells, or write .shp"
        )
    rates_l_ha = np.array([dose.rate_l_ha for dose in prescription.doses])
    wanted = rates_l_ha @ prescription.dose_areas_m2
    count = min(max(1, int(section_m / max(_FINE_CELL_M, span_m / SURE_GRID_CELLS))), most)
    while True:
        grid = _north_grid(prescription, plane, allowed, section_m / count, covers=True)
        excess = rates_l_ha @ grid.areas_m2 - wanted
        if abs(excess) <= _VOLUME_TOLERANCE * wanted or (count == most and excess < 0):
            return grid
        if count == most:
            return _north_grid(prescription, plane, allowed, grid.cell_m, covers=False)
        count = min(math.ceil(count * _REFINEMENT), most)


def _north_grid(
    prescription: Prescription,
    plane: LocalPlane,
    allowed: shapely.Geometry,
    cell_m: float,
    covers: bool,
) -> NorthGrid:
    rows, section_m = prescription.limits.plane, prescription.plan.spraying.section_width_m
    codes = _whole_cells(allowed, cell_m)
    height, width = codes.shape
    # Both planes are linear in degrees, so a cell's place among the rows is a sum of two terms.
    steps = np.array([(0.5, 0.5), (1.5, 0.5), (0.5, 1.5)]) * cell_m
    first, *others = rows.from_lon_lat(plane.to_lon_lat(steps)) / section_m
    east, north = others - first
    reach = (abs(east) + abs(north)) / 2 - _SLACK_M / section_m
    by_column = np.outer(east, np.arange(width))[:, None]
    last = np.array(prescription.codes.shape[::-1])[:, None, None] - 1
    counts = np.zeros(len(prescription.doses))
    for start in range(0, height, _ROWS_AT_ONCE):
        band = codes[start : start + _ROWS_AT_ONCE]
        by_row = first[:, None] + np.outer(north, np.arange(start, start + len(band)))
        # No wider than a section, a cell overlaps at most three of them each way.
        shifts = [-reach, reach, *[0 * reach] * int(reach.max() > 0.5)] if covers else [0 * reach]
        ends = [
            (by_column + (by_row + shift[:, None])[..., None]).astype(np.int32).clip(0, last)
            for shift in shifts
        ]
        band *= np.max([prescription.codes[y, x] for (x, _), (_, y) in product(ends, ends)], axis=0)
        counts += np.bincount(band.ravel(), minlength=len(counts))
    return NorthGrid(plane, cell_m, codes, counts * cell_m**2)


def _whole_cells(allowed: shapely.Geometry, cell_m: float) -> NDArray[np.uint8]:
    """1 where a cell's middle is inside, and not where a cell would sweep along an edge."""
    rings = shapely.get_rings(polygons_of(allowed))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edges = np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]]
    square = np.array(list(product((-1, 1), repeat=2))) * (cell_m / 2 - _SLACK_M)
    swept = shapely.convex_hull(shapely.linestrings((edges[:, :, None] + square).reshape(-1, 8, 2)))
    width, height = np.ceil(np.array(allowed.bounds[2:]) / cell_m).astype(int).tolist()
    cells: NDArray[np.uint8] = features.rasterize(
        [(allowed, 1), *((shape, 0) for shape in swept)],
        (height, width),
        transform=Affine.scale(cell_m),
        dtype=np.uint8,
    )
    return cells


def write_task_data(prescription: Prescription, grid: NorthGrid, out: Path) -> None:
    header = _describe_grid(grid)
    cells = from_numpy_array_to_type_1(grid.codes, header)
    text = isoxml_to_text(_describe_task(prescription, header)).encode()
    if out.name == TASK_FILE:
        # The task goes first and comes last, so an old one can never be read with the new grid.
        out.unlink(missing_ok=True)
        write_atomically(out.with_name(_GRID_FILE), cells, durably=True)
        write_atomically(out, text, durably=True)
        return
    # The library's own writer would end the grid's name in lower case.
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{_FOLDER}/{TASK_FILE}", text)
        archive.writestr(f"{_FOLDER}/{_GRID_FILE}", cells)
    write_atomically(out, packed.getvalue(), durably=True)


def _describe_grid(grid: NorthGrid) -> iso.Grid:
    plane = grid.plane
    east, north = (round(Decimal(degrees), 9) for degrees in (plane.longitude, plane.latitude))
    width_deg = grid.cell_m / plane.east_m_per_degree
    height_deg = grid.cell_m / plane.north_m_per_degree
    return iso.Grid(
        minimum_north_position=north,
        minimum_east_position=east,
        cell_north_size=height_deg,
        cell_east_size=width_deg,
        maximum_column=grid.codes.shape[1],
        maximum_row=grid.codes.shape[0],
        filename=Path(_GRID_FILE).stem,
        filelength=grid.codes.size,
        type=iso.GridType.GridType1,
    )


def _describe_task(prescription: Prescription, grid: iso.Grid) -> iso.Iso11783TaskData:
    plan, limits = prescription.plan, prescription.limits
    name = locate(plan.boundary[0], plan.folder)[0].stem
    customer = iso.Customer(id="CTR1", designator="weedscout")
    farm = iso.Farm(id="FRM1", designator="weedscout", customer_id_ref=customer.id)
    owners = {"customer_id_ref": customer.id, "farm_id_ref": farm.id}
    outlines = polygons_of(shapely.transform(limits.allowed, limits.plane.to_lon_lat))
    partfield = iso.Partfield(
        id="PFD1",
        designator=_designator(name),
        area=round(limits.allowed.area),
        polygons=[
            ShapelyConverterV3().to_iso_polygon(outline, iso.PolygonType.PartfieldBoundary)
            for outline in outlines
        ],
        **owners,
    )
    litres = iso.ValuePresentation(
        id="VPN1",
        offset=0,
        scale=1 / Decimal(_STEPS_IN_L_HA),
        number_of_decimals=1,
        unit_designator="l/ha",
    )
    liquid = iso.Product(id="PDT1", designator=_designator(plan.spraying.product))
    unknown = np.bincount(
        prescription.codes.ravel(), prescription.counts[UNKNOWN].ravel(), len(prescription.doses)
    )
    zones = []
    for code, (rate_l_ha, state) in enumerate(prescription.doses):
        title = f"{rate_l_ha:g} l/ha" if state == SPRAY else state
        rate = iso.ProcessDataVariable(
            process_data_ddi=bytes(_VOLUME_PER_AREA),
            process_data_value=round(rate_l_ha * _STEPS_IN_L_HA),
            product_id_ref=liquid.id,
            value_presentation_id_ref=litres.id,
        )
        if unknown[code] and state != UNKNOWN:
            title += f", {unknown[code]:.0f} unknown"
        zones.append(iso.TreatmentZone(code=code, designator=title, process_data_variables=[rate]))
    task = iso.Task(
        id="TSK1",
        designator=_designator(f"Weeds {name}"),
        partfield_id_ref=partfield.id,
        status=iso.TaskStatus.Initial,
        default_treatment_zone_code=0,
        position_lost_treatment_zone_code=0,
        out_of_field_treatment_zone_code=0,
        treatment_zones=zones,
        grids=[grid],
        **owners,
    )
    return iso.Iso11783TaskData(
        management_software_manufacturer="weedscout",
        management_software_version=__version__,
        data_transfer_origin=iso.Iso11783TaskDataDataTransferOrigin.FMIS,
        customers=[customer],
        farms=[farm],
        partfields=[partfield],
        products=[liquid],
        value_presentations=[litres],
        tasks=[task],
    )


def _designator(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(filter(str.isprintable, text))[:_MAX_NAME_CHARACTERS]
