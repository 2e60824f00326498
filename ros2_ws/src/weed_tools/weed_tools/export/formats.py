"""What `weedscout map` was asked to write, and which writer does it."""

from dataclasses import dataclass
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import first_among
from weed_tools.export.field_map import FieldMap
from weed_tools.export.geojson import write_geojson
from weed_tools.export.geopackage import write_geopackage
from weed_tools.export.geotiff import write_geotiff
from weed_tools.export.gpx import write_gpx
from weed_tools.export.prescription import outputs_of, write_prescription
from weed_tools.export.prescription.plan import read_plan
from weed_tools.export.report import write_report
from weed_tools.export.spreadsheet import write_csv

MAPS = (".html", ".gpkg", ".geojson", ".csv", ".tif", ".tiff", ".gpx")
PRESCRIPTIONS = (".shp", ".zip", ".xml")
CELL_RANGE_M = (0.05, 1000.0)


@dataclass(frozen=True)
class Request:
    paths: list[Path]
    cell_m: float
    species: list[str]
    waypoints: int
    plan: Path | None

    def check(self, overwrite: bool) -> None:
        """What can be refused before the runs are read."""
        suffixes = {path.suffix.lower() for path in self.paths}
        for path in self.paths:
            if path.suffix.lower() not in MAPS + PRESCRIPTIONS:
                raise WeedscoutError(f"{path} must end in one of {', '.join(MAPS + PRESCRIPTIONS)}")
        if not CELL_RANGE_M[0] <= self.cell_m <= CELL_RANGE_M[1]:
            raise WeedscoutError("--cell must be from {:g} to {:g} metres".format(*CELL_RANGE_M))
        if self.species and ".gpx" not in suffixes:
            raise WeedscoutError("--species is only for .gpx; the other formats hold every species")
        if self.plan and suffixes.isdisjoint(PRESCRIPTIONS):
            raise WeedscoutError(f"--plan is only for a prescription: {', '.join(PRESCRIPTIONS)}")
        if not self.plan and not suffixes.isdisjoint(PRESCRIPTIONS):
            raise WeedscoutError("a prescription needs --plan FILE.yaml; see docs/prescription.md")
        self._refuse_overwriting(overwrite)

    def write(self, field: FieldMap, path: Path) -> list[str]:
        """Returns what the user should know of the file."""
        match path.suffix.lower():
            case ".html":
                write_report(field, path, self.cell_m)
            case ".gpkg":
                write_geopackage(field, path, self.cell_m)
            case ".geojson":
                write_geojson(field, path, self.cell_m)
            case ".tif" | ".tiff":
                write_geotiff(field, path, self.cell_m)
            case ".csv":
                return write_csv(field, path, self.cell_m)
            case ".gpx":
                return write_gpx(field, path, self.species, self.waypoints, self.cell_m)
            case _:
                assert self.plan
                return write_prescription(field, self.plan, path)
        return []

    def _refuse_overwriting(self, overwrite: bool) -> None:
        """No file of a run's own has a map's suffix, but the plan's boundary may."""
        inputs = [self.plan, *read_plan(self.plan).files] if self.plan else []
        for path in self.paths:
            for file in outputs_of(path) if path.suffix.lower() in PRESCRIPTIONS else [path]:
                if first_among([file], inputs):
                    raise WeedscoutError(f"{file} is an input of {self.plan}; write somewhere else")
                if file.is_dir():
                    raise WeedscoutError(f"{file} is a folder")
                if file.exists() and not overwrite:
                    raise WeedscoutError(f"{file} already exists; add --overwrite to replace it")
