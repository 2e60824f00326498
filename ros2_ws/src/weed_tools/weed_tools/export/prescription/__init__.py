"""What a sprayer is to apply where. docs/prescription.md describes it."""

from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap
from weed_tools.export.prescription import shapefile, task_data
from weed_tools.export.prescription.doses import SPRAY, Dose, prescribe
from weed_tools.export.prescription.plan import read_plan

_M2_IN_HA = 10_000


def outputs_of(out: Path) -> list[Path]:
    return shapefile.files_of(out) if _is_shapefile(out) else task_data.files_of(out)


def write_prescription(field: FieldMap, plan_path: Path, out: Path) -> list[str]:
    """Returns notes for the user. The first gives the volume, and the area of each dose."""
    plan = read_plan(plan_path)
    field.need_seen_ground("a prescription")
    field.need_earth("a prescription")
    prescription = prescribe(field, plan)
    notes = list(prescription.notes)
    if _is_shapefile(out):
        shapefile.write_shapefile(prescription, out)
        areas_m2 = prescription.dose_areas_m2
    else:
        grid = task_data.lay_north_grid(prescription)
        if not grid.codes.any():
            raise WeedscoutError(
                f"no whole grid cell of {grid.cell_m:.2g} m fits in the field; write .shp instead"
            )
        task_data.write_task_data(prescription, grid, out)
        areas_m2 = grid.areas_m2
        if max(grid.codes.shape) > task_data.SURE_GRID_CELLS:
            notes.append(
                f"the grid has {grid.codes.shape[1]} by {grid.codes.shape[0]} cells, and some "
                f"terminals take only {task_data.SURE_GRID_CELLS} each way; if yours does, set "
                "max_grid_cells"
            )
    return [_summary(prescription.doses, areas_m2), *notes]


def _is_shapefile(out: Path) -> bool:
    return out.suffix.lower() == ".shp"


def _summary(doses: list[Dose], areas_m2: Numbers) -> str:
    parts, litres = [], 0.0
    for (rate_l_ha, state), area_m2 in zip(doses[1:], areas_m2[1:], strict=True):
        if area_m2:
            area = f"{area_m2:.0f} m2" if area_m2 < _M2_IN_HA else f"{area_m2 / _M2_IN_HA:.2f} ha"
            ground = "weedy" if state == SPRAY else state
            parts.append(f"{rate_l_ha:g} l/ha on {area} of {ground} ground")
            litres += area_m2 / _M2_IN_HA * rate_l_ha
    return f"it takes {litres:.1f} l: {', '.join(reversed(parts))}"
