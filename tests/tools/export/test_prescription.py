import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import CRS, Geod, Transformer

from tests.support.surveys import (
    ARGENTINA,
    FAT_HEN,
    GERMANY,
    MAIZE,
    SUSPECTED_RAGWEED,
    UNKNOWN,
    degrees,
    lopsided_field,
    rows,
    survey,
)
from weed_core.common.errors import WeedscoutError
from weed_tools.export.formats import Request
from weed_tools.export.merging import merge
from weed_tools.export.prescription import outputs_of, write_prescription
from weed_tools.export.prescription.plan import read_plan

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


@BOTH_FORMATS
@pytest.mark.parametrize("origin", [GERMANY, ARGENTINA, (-97.1, 49.9), (147.3, -35.1)])
def test_a_lopsided_field_comes_back_the_right_way_round(tmp_path, name, origin):
    save(tmp_path / "field.geojson", FIELD, origin=origin)
    zones = prescribe(tmp_path, lopsided_field(origin), name=name)
    corners = [at(zones, x, y, origin) for x, y in [(10.7, 1.2), (1.2, 1.2), (1.2, 7), (10.7, 7)]]
    assert corners == [(150, "spray"), (0, "clean"), (0, "clean"), (80, "unseen")]


def test_a_shapefile_is_in_wgs_84_and_carries_the_counts(tmp_path):
    zones = prescribe(tmp_path)
    assert sorted(tmp_path.glob("rx.*")) == sorted(outputs_of(tmp_path / "rx.shp"))
    assert CRS(pyogrio.read_info(tmp_path / "rx.shp")["crs"]).to_epsg() == 4326
    assert (tmp_path / "rx.cpg").read_text() == "UTF-8"
    # The fortieth weed stands in the last centimetre before the boundary.
    assert [np.nansum(zones[role]) for role in ("WEED", "SUSPECTED", "UNKNOWN")] == [39, 1, 2]
    assert at(zones, 5.5, 0.5, columns=["UNKNOWN", "WEED"]) == (1, 0)
    assert np.isnan(at(zones, 10, 7, columns=["UNKNOWN", "WEED"])).all()
    area_m2 = sum(abs(Geod(ellps="WGS84").geometry_area_perimeter(s)[0]) for s in zones["shape"])
    assert area_m2 == pytest.approx(11.98 * 7.98, rel=1e-4) == zones["AREA_M2"].sum()
    assert zones["SEEN_M2"].sum() == pytest.approx(51, rel=0.01)


def test_task_data_as_loose_files_is_what_the_zip_holds(tmp_path):
    prescribe(
        tmp_path, plan=PLAN + 'product: "A&B <\\a> with a name that is far too long"', name="rx.zip"
    )
    out = tmp_path / "TASKDATA" / "TASKDATA.XML"
    notes = write_prescription(merge([lopsided_field()]), tmp_path / "plan.yaml", out)
    assert "150 l/ha on 7 m2 of weedy ground" in notes[0]
    assert sorted(out.parent.iterdir()) == sorted(outputs_of(out))
    with zipfile.ZipFile(tmp_path / "rx.zip") as archive:
        assert all(archive.read(f"TASKDATA/{f.name}") == f.read_bytes() for f in outputs_of(out))
    root = ElementTree.parse(out)
    assert root.find("PDT").get("B") == "A&B <> with a name that is far t"
    assert root.find("VPN").attrib == {"A": "VPN1", "B": "0", "C": "0.0001", "D": "1", "E": "l/ha"}
    assert "clean, 2 unknown" in [zone.get("B") for zone in root.iter("TZN")]
    outline = shapely.Polygon([(float(p.get("D")), float(p.get("C"))) for p in root.iter("PNT")])
    assert outline.hausdorff_distance(on_earth(FIELD)) < 1e-6
    with pytest.raises(WeedscoutError, match="upper case"):
        outputs_of(Path("taskdata.xml"))


@BOTH_FORMATS
@settings(max_examples=8)
@given(
    direction_deg=st.sampled_from([0, 17, 45, 90, 250]),
    section_m=st.sampled_from([0.5, 1.3, 3]),
    buffer_m=st.sampled_from([0, 0.7]),
    pond=st.tuples(st.floats(0, 12), st.floats(0, 8), st.floats(0.02, 2)),
)
def test_nothing_is_sprayed_beyond_the_boundary_or_near_a_no_spray_zone(
    tmp_path_factory, name, direction_deg, section_m, buffer_m, pond
):
    folder = tmp_path_factory.mktemp("safe")
    yard = shapely.box(5, 5, 5.1, 5.1)
    boundary = shapely.Polygon([(0.3, 0.2), (10.4, 0.9), (12, 8), (1, 7)]).difference(yard)
    pond = shapely.Point(pond[:2]).buffer(pond[2], quad_segs=1)
    save(folder / "field.geojson", boundary, COORDINATE_PRECISION=12)
    save(folder / "pond.gpkg", pond, crs="EPSG:25832")
    plan = PLAN.replace("width_m: 2", f"width_m: {section_m}") + (
        f"no_spray: pond.gpkg\nno_spray_buffer_m: {buffer_m}\nrow_direction_deg: {direction_deg}"
    )
    sprayed = wet(prescribe(folder, plan=plan, name=name))
    assert shapely.area(sprayed).sum() > 0.1 * on_earth(boundary).area
    assert shapely.within(sprayed, on_earth(boundary)).all()
    assert not shapely.intersects(sprayed, on_earth(pond.buffer(buffer_m, quad_segs=64))).any()


def test_zones_follow_the_rows_and_the_grid_covers_them(tmp_path):
    plan = PLAN.replace("80", "0") + "row_direction_deg: 030"
    weeds = [(6.1, 4.2, FAT_HEN)] * 9
    zone, cells = (
        wet(prescribe(tmp_path, survey(rows(8, 12), weeds), plan, name))
        for name in ("rx.shp", "rx.zip")
    )
    ring = shapely.get_coordinates(zone)
    headings, _, sides_m = Geod(ellps="WGS84").inv(*ring[:-1].T, *ring[1:].T)
    assert headings % 90 == pytest.approx([30] * 4, abs=0.01)
    assert sides_m == pytest.approx([2] * 4, abs=0.001)
    assert zone[0].difference(shapely.union_all(cells)).area < 1e-4 * zone[0].area
    assert shapely.area(cells).sum() < 1.6 * zone[0].area


def test_only_weeds_cause_a_dose_and_the_highest_rate_wins(tmp_path):
    plan = PLAN + "  - {species: [fat_hen, Ragweed], plants_per_m2: 0, rate_l_ha: 100}\n"
    contents = [[MAIZE] * 9, [UNKNOWN] * 9, [SUSPECTED_RAGWEED] * 9, [CHARLOCK] * 3, [FAT_HEN]]
    contents += [[FAT_HEN, FAT_HEN, CHARLOCK, CHARLOCK]]
    plants = [(2 * n + 1, 2.7, kind) for n, kinds in enumerate(contents) for kind in kinds]
    zones = prescribe(tmp_path, survey(rows(8, 12), plants), plan)
    assert [at(zones, x, 3)[0] for x in range(1, 12, 2)] == [0, 0, 0, 0, 100, 150]


def test_density_is_over_the_ground_that_was_seen(tmp_path):
    run = survey(rows(1, 12), [(3, 0.5, FAT_HEN)] * 2 + [(5, 0.5, FAT_HEN)] * 4)
    zones = prescribe(tmp_path, run)
    assert [at(zones, x, 1.5) for x in (1, 3)] == [(0, "clean"), (150, "spray")]
    zones = prescribe(tmp_path, run, PLAN + "min_seen_percent: 60")
    assert [at(zones, x, 1.5) for x in (1, 3, 5)] == [(80, "unseen")] * 2 + [(150, "spray")]


def test_a_no_spray_zone_keeps_its_plants_to_itself(tmp_path):
    save(tmp_path / "pond.kml", shapely.LineString([(2, 2), (3.5, 2), (3.5, 4), (2, 4), (2, 2.2)]))
    run = survey(rows(8, 12), [(3, 2.7, FAT_HEN)] * 9 + [(3, 2.7, UNKNOWN)])
    zones = prescribe(tmp_path, run, PLAN + "no_spray: pond.kml")
    assert not len(wet(zones))
    assert at(zones, 3, 3, columns=["STATE", "WEED", "UNKNOWN"]) == ("no-spray", 9, 1)


def test_tile_runs_are_sprayed_by_share(tmp_path):
    tiles = [
        (x + 0.25, y + 0.25, FAT_HEN if x in (2.5, 4.5, 5) else ("Negative", "unknown"))
        for x in np.arange(0, 8, 0.5)
        for y in np.arange(0, 2, 0.5)
    ]
    run = survey(rows(2, 12), tiles=tiles)
    zones = prescribe(tmp_path, run, PLAN.replace("plants_per_m2: 1", "share_percent: 40%"))
    assert [at(zones, x, 1)[1] for x in (1, 3, 5, 11)] == ["clean", "clean", "spray", "unseen"]
    assert np.nansum(zones["UNKNOWN"]) == 0
    with pytest.raises(WeedscoutError, match="needs share_percent"):
        prescribe(tmp_path, run)


@pytest.mark.parametrize(
    ("name", "crs"),
    [("field.shp", "EPSG:31467"), ("field.gpkg", "EPSG:3035"), ("field.kml", "EPSG:4326")],
)
def test_a_boundary_may_have_any_format_and_crs_and_several_parts(tmp_path, name, crs):
    save(tmp_path / name, shapely.box(0, 0, 4, 8), shapely.box(8, 0, 12, 8), crs=crs)
    zones = prescribe(tmp_path, plan=PLAN.replace("field.geojson", f".\\{name}"))
    assert [at(zones, x, 1) for x in (1, 6, 11)] == [(0, "clean"), None, (150, "spray")]


def test_faulty_no_spray_rings_are_mended_and_lose_no_ground(tmp_path):
    bow_tie = [(4, 4), (8, 6), (8, 4), (4, 6)]
    twice_round = [(9, 4), (12, 4), (12, 7), (10, 7), (10, 5), (11, 5), (11, 8), (9, 8)]
    unclosed = [[degrees(ring).tolist()] for ring in (bow_tie, twice_round)]
    (tmp_path / "wet.json").write_text(
        json.dumps({"type": "MultiPolygon", "coordinates": unclosed})
    )
    zones = prescribe(tmp_path, plan=PLAN + "no_spray: wet.json")
    rates = [at(zones, x, y)[0] for x, y in [(4.5, 5), (7.5, 5), (10.5, 6), (6, 4.2)]]
    assert rates == [0, 0, 0, 80]


def test_a_layer_is_chosen_by_name(tmp_path):
    save(tmp_path / "field.gpkg", FIELD, layer="field")
    save(tmp_path / "field.gpkg", shapely.LineString([(8, -5), (8, 20)]), layer="ditch")
    save(tmp_path / "field.gpkg", shapely.box(12, 0, 30, 8), layer="next door")
    with pytest.raises(WeedscoutError, match="layers field, next door"):
        prescribe(tmp_path, plan=PLAN.replace("geojson", "gpkg"))
    plan = PLAN.replace("geojson", "gpkg|layername=field") + "no_spray: field.gpkg|layername=ditch"
    with pytest.raises(WeedscoutError, match="give no_spray_buffer_m"):
        prescribe(tmp_path, plan=plan)
    zones = prescribe(tmp_path, plan=plan + "\nno_spray_buffer_m: 1")
    assert [at(zones, x, 6)[0] for x in (6.9, 7.1, 8.9, 9.1)] == [80, 0, 0, 80]


@pytest.mark.parametrize(
    ("key", "shape", "cause"),
    [
        ("boundary", on_earth(shapely.box(11, 0, 30, 8)), "does not hold the survey.*52.14"),
        ("boundary", shapely.transform(on_earth(FIELD), np.fliplr), "are swapped"),
        ("no_spray", shapely.transform(on_earth(FIELD), np.fliplr), "are swapped"),
        ("boundary", shapely.box(563e3, 5776e3, 564e3, 5777e3), "do not fit its coordinate"),
        ("boundary", on_earth(shapely.Point(1, 1)), "holds no polygon"),
        ("boundary", on_earth(shapely.box(0, 0, 11e3, 8)), "more than 10 km"),
        ("boundary", on_earth(shapely.box(0, 0, 9e3, 9e3)), "larger section_width_m"),
        ("no_spray", on_earth(shapely.box(-1, -1, 13, 9)), "cover the whole field"),
        ("no_spray", on_earth(shapely.box(-1, -1, 13, 3.5) | shapely.box(-1, 0, 4, 9)), "none of"),
        ("no_spray", None, "cannot use .*odd.geojson"),
    ],
)
def test_a_file_that_does_not_fit_the_survey_is_refused(tmp_path, key, shape, cause):
    (tmp_path / "odd.geojson").write_text(shapely.to_geojson(shape) or "{")
    plan = re.sub(f"{key}.*\n", "", PLAN) + f"{key}: odd.geojson"
    with pytest.raises(WeedscoutError, match=cause):
        prescribe(tmp_path, plan=plan)
    assert not list(tmp_path.glob("rx.*"))


def test_a_boundary_is_never_overwritten_and_needs_its_crs(tmp_path):
    save(tmp_path / "field.shp", FIELD)
    prescribe(tmp_path, plan=PLAN.replace("geojson", "shp"))
    with pytest.raises(WeedscoutError, match="is an input"):
        Request([tmp_path / "field.shp"], 1, [], 1, tmp_path / "plan.yaml").check(overwrite=True)
    (tmp_path / "field.prj").unlink()
    with pytest.raises(WeedscoutError, match="names no coordinate system"):
        prescribe(tmp_path, plan=PLAN.replace("geojson", "shp"))


@pytest.mark.parametrize("name", ["rx.shp", "TASKDATA.XML"])
def test_an_interruption_never_mixes_two_prescriptions(tmp_path, monkeypatch, name):
    prescribe(tmp_path)
    field, out, replace = merge([lopsided_field()]), tmp_path / name, Path.replace
    write_prescription(field, tmp_path / "plan.yaml", out)

    def interrupt(path, target):
        replace(path, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_prescription(field, tmp_path / "plan.yaml", out)
    assert not out.exists()
    assert not list(tmp_path.glob("*partial*"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("unseen_rate_l_ha: 80", "", "needs unseen_rate_l_ha"),
        ("80", "", "needs unseen_rate_l_ha"),
        ("80", "-80", "unseen_rate_l_ha must be from 0"),
        ("80", "1,500", "must be a number"),
        ("80", "8 gal/ac", "must be a number"),
        ("section_width_m", "section_width", "did you mean section_width_m"),
        ("rate_l_ha: 150", "rate_lha: 150", "did you mean rate_l_ha"),
        ("150", "150\n    rate_l_ha: 9", "line 7 gives rate_l_ha a second time"),
        ("plants_per_m2: 1", "species: Fat Hen", "either plants_per_m2 or share_percent"),
        ("150", "150\n    species: Fat Hem", "did you mean Fat Hen"),
        ("150", "150\n    species: maize", "only weeds can be sprayed"),
        ("150", "150\n    species: unknown", "only weeds can be sprayed"),
        ("field.geojson", ".", "is a folder"),
        ("field.geojson", "feld.geojson", "feld.geojson does not exist"),
    ],
)
def test_a_wrong_plan_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(WeedscoutError, match=cause):
        prescribe(tmp_path, plan=PLAN.replace(old, new))


def test_a_species_that_was_not_found_is_noted(tmp_path):
    assert at(prescribe(tmp_path, plan=PLAN + "    species: Cleavers"), 11, 1) == (0, "clean")
    notes = write_prescription(
        merge([lopsided_field()]), tmp_path / "plan.yaml", tmp_path / "a.zip"
    )
    assert "no Cleavers was found as a weed; the weeds found are: Fat Hen" in notes


def test_a_run_without_gnss_has_no_prescription(tmp_path):
    with pytest.raises(WeedscoutError, match="needs positions on the earth"):
        prescribe(tmp_path, lopsided_field(origin=None))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_reads_the_same_however_it_is_typed(tmp_path, encoding):
    typed = "Boundary:\xa0[field.geojson]\r\nno-spray:\r\nSection width m: 2,0 m\r\n"
    typed += "unseen_rate_l_ha:\t'8e1'\r\nthresholds: {plants_per_m²: 01, rate_l_ha: 150 L/ha}"
    (tmp_path / "typed.yaml").write_bytes(typed.encode(encoding))
    (tmp_path / "plain.yaml").write_text(PLAN)
    assert read_plan(tmp_path / "typed.yaml") == read_plan(tmp_path / "plain.yaml")


@given(at=st.integers(0, len(PLAN)), cut=st.integers(0, 20), junk=st.text("[]{}:-,&*? \n\0é1"))
def test_any_edit_of_a_plan_is_read_whole_or_refused(tmp_path_factory, at, cut, junk):
    path = tmp_path_factory.getbasetemp() / "plan.yaml"
    path.write_text(PLAN[:at] + junk + PLAN[at + cut :])
    try:
        plan = read_plan(path)
    except WeedscoutError:
        return
    assert plan.boundary and plan.thresholds and plan.spraying.section_width_m >= 0.1
