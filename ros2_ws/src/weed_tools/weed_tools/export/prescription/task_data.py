"""A prescription as ISOXML (ISO 11783-10): one task with a grid of treatment zones.

It is version 3, which terminals of version 4 read too, with a grid of type 1: unlike a grid of
rates, its named zones keep unseen ground apart from clean ground.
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

from weed_core import __version__
from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.roles import UNKNOWN
from weed_core.geometry.plane import LocalPlane
from weed_tools.export.prescription.doses import SPRAY, Prescription, covered_m2
from weed_tools.export.prescription.outlines import locate, polygons_of

TASK_FILE, _GRID_FILE, _FOLDER = "TASKDATA.XML", "GRD00001.BIN", "TASKDATA"
# Every terminal that does position-based control takes a grid of so many rows and columns.
SURE_GRID_CELLS = 350
_FINEST_CELL_M = 0.25
_VOLUME_PER_AREA = DDEntity.from_id(1)
_MM3_M2_IN_L_HA = 100
_STEPS_IN_L_HA = round(_MM3_M2_IN_L_HA / _VOLUME_PER_AREA.bit_resolution)
_MAX_NAME_CHARACTERS = 32


class NorthGrid(NamedTuple):
    """Row 0 is the southernmost, and the plane's origin is the grid's south-west corner."""

    plane: LocalPlane
    cell_m: float
    codes: NDArray[np.uint8]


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
    """A cell gets the highest dose that it overlaps, and none unless all of it is allowed."""
    rows, section_m = prescription.limits.plane, prescription.plan.spraying.section_width_m
    allowed = shapely.transform(prescription.limits.allowed, rows.to_lon_lat)
    west, south, _, _ = allowed.bounds
    plane = LocalPlane(south, west)
    allowed = shapely.transform(allowed, plane.from_lon_lat)
    finest_m = max(_FINEST_CELL_M, max(allowed.bounds) / SURE_GRID_CELLS)
    is_slanted = rows.direction_deg % 90 != 0
    cell_m = section_m / max(2 if is_slanted else 1, int(section_m / finest_m))

    y, x = np.nonzero((area_m2 := covered_m2(prescription.field, allowed, cell_m)) > 0)
    is_whole = area_m2[y, x] > cell_m**2 * (1 - 1e-8)
    y, x = y[is_whole], x[is_whole]
    middles = rows.from_lon_lat(plane.to_lon_lat((np.column_stack([x, y]) + 0.5) * cell_m))
    angle = math.radians(rows.direction_deg)
    reach_m = (abs(math.cos(angle)) + abs(math.sin(angle))) * cell_m / 2 - 1e-4
    # No wider than a section, a cell overlaps at most two of them each way.
    ends = [((middles + way) // section_m).astype(np.int32) for way in (-reach_m, reach_m)]
    codes = np.zeros(area_m2.shape, np.uint8)
    for across, along in product(ends, ends):
        at = np.ravel_multi_index((along[:, 1], across[:, 0]), prescription.codes.shape, "clip")
        codes[y, x] = np.maximum(codes[y, x], prescription.codes.flat[at])
    return NorthGrid(plane, cell_m, codes)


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
        title += f", {unknown[code]:.0f} unknown" if unknown[code] else ""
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
