"""Writing a plan and its files, and reading a prescription back."""

import zipfile
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Transformer

from tests.support.surveys import (
    GERMANY,
    degrees,
    lopsided_field,
)
from weed_tools.export.merging import merge
from weed_tools.export.prescription import write_prescription

PLAN = """\
boundary: field.geojson
section_width_m: 2
unseen_rate_l_ha: 80
thresholds:
  - plants_per_m2: 1
    rate_l_ha: 150
"""
FIELD = shapely.box(0, 0, 12, 8)
CHARLOCK = ("Charlock", "weed")
BOTH_FORMATS = pytest.mark.parametrize("name", ["rx.shp", "rx.zip"])


def on_earth(shape, origin=GERMANY):
    return shapely.transform(shape, lambda places: degrees(places, origin))


def save(path, *shapes, crs="EPSG:4326", origin=GERMANY, **options):
    project = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    shapes = shapely.transform(on_earth(np.array(shapes), origin), project, interleaved=False)
    kind = shapes[0].geom_type if path.suffix == ".shp" else "Unknown"
    options["driver"] = "KML" if path.suffix == ".kml" else None
    pyogrio.raw.write(path, shapely.to_wkb(shapes), [], [], geometry_type=kind, crs=crs, **options)


def prescribe(folder, run=None, plan=PLAN, name="rx.shp"):
    if not list(folder.glob("field.*")):
        save(folder / "field.geojson", FIELD)
    (folder / "plan.yaml").write_text(plan)
    write_prescription(merge([run or lopsided_field()]), folder / "plan.yaml", folder / name)
    return read_zones(folder / name)


def read_zones(path):
    if path.suffix == ".zip":
        return read_task(path)
    about, _, shapes, columns = pyogrio.raw.read(path)
    return {"shape": shapely.from_wkb(shapes), **dict(zip(about["fields"], columns, strict=True))}


def read_task(path):
    """As a terminal would, from ISO 11783-10's rules and without the library that wrote it."""
    with zipfile.ZipFile(path) as archive:
        task = ElementTree.fromstring(archive.read("TASKDATA/TASKDATA.XML")).find("TSK")
        grid = task.find("GRD").attrib
        codes = archive.read(f"TASKDATA/{grid['G']}.BIN")
    assert grid["I"] == "1"
    assert len(codes) == int(grid["E"]) * int(grid["F"]) == int(grid["H"])
    row, column = np.divmod(np.arange(len(codes)), int(grid["E"]))
    south, west, height, width = (float(grid[key]) for key in "ABCD")
    x, y = west + column * width, south + row * height
    zones = {int(zone.get("A")): zone for zone in task.findall("TZN")}
    assert {zone.find("PDV").get("A") for zone in zones.values()} == {"0001"}
    # DDI 1 counts hundredths of a cubic millimetre on a square metre.
    rates = {code: int(zone.find("PDV").get("B")) * 0.01e-6 * 1e4 for code, zone in zones.items()}
    assert [rates[int(task.get(when))] for when in "HIJ"] == [0, 0, 0]
    names = [zones[code].get("B").partition(",")[0] for code in codes]
    return {
        "shape": shapely.box(x, y, x + width, y + height),
        "RATE_L_HA": np.array([rates[code] for code in codes]).round(6),
        "STATE": np.array(["spray" if name.endswith("l/ha") else name for name in names]),
    }


def at(zones, x, y, origin=GERMANY, columns=("RATE_L_HA", "STATE")):
    found = np.flatnonzero(shapely.intersects_xy(zones["shape"], *degrees((x, y), origin)))
    return tuple(zones[column][found[0]] for column in columns) if len(found) else None


def wet(zones):
    return zones["shape"][zones["RATE_L_HA"] > 0]
