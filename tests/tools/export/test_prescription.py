import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Geod

from tests.support.surveys import (
    ARGENTINA,
    FAT_HEN,
    GERMANY,
    MAIZE,
    SUSPECTED_RAGWEED,
    UNKNOWN,
    covered,
    degrees,
    lopsided_field,
    rows,
    scatter,
    survey,
)
from tests.tools.export.spraying import (
    BOTH_FORMATS,
    CHARLOCK,
    FIELD,
    PLAN,
    at,
    on_earth,
    prescribe,
    save,
    wet,
)
from weed_core.common.errors import WeedscoutError
from weed_tools.export.formats import Request
from weed_tools.export.merging import merge
from weed_tools.export.prescription import outputs_of, write_prescription
from weed_tools.export.prescription.plan import read_plan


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
    assert re.search("150 l/ha on [78] m2 of weedy ground", notes[0])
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


def test_weeds_get_the_highest_rate_and_unknown_plants_are_never_clean(tmp_path):
    plan = PLAN + "  - {species: [fat_hen, Ragweed], plants_per_m2: 0, rate_l_ha: 100}\n"
    contents = [[MAIZE] * 9, [UNKNOWN] * 9, [SUSPECTED_RAGWEED] * 9, [CHARLOCK] * 3, [FAT_HEN]]
    contents += [[FAT_HEN, FAT_HEN, CHARLOCK, CHARLOCK]]
    plants = [(2 * n + 1, 2.7, kind) for n, kinds in enumerate(contents) for kind in kinds]
    zones = prescribe(tmp_path, survey(rows(8, 12), plants), plan)
    assert [at(zones, x, 3) for x in range(1, 12, 2)] == [
        (0, "clean"),
        (80, "unknown"),
        (80, "unknown"),
        (0, "clean"),
        (100, "spray"),
        (150, "spray"),
    ]


@pytest.mark.slow
def test_slanted_rows_on_ten_hectares_take_the_same_liquid_in_both_formats(tmp_path):
    save(tmp_path / "field.geojson", shapely.box(0, 0, 316, 316))
    run = survey(rows(20, 316, 15.8), scatter(12_000, 316, 316))
    plan = PLAN.replace("80", "0").replace("m2: 1", "m2: 0").replace("_m: 2", "_m: 3")
    field, litres = merge([run]), []
    for name, more in [("rx.shp", ""), ("rx.zip", ""), ("rx.zip", "max_grid_cells: 350")]:
        (tmp_path / "plan.yaml").write_text(
            f"{plan}row_direction_deg: 30\nmin_seen_percent: 10\n{more}"
        )
        notes = write_prescription(field, tmp_path / "plan.yaml", tmp_path / name)
        litres.append(float(notes[0].split()[2]))
    assert litres[0] > 90
    assert litres[0] < litres[1] < 1.16 * litres[0]
    assert litres[2] == pytest.approx(litres[0], rel=0.05)
    assert len(notes) == 1


@BOTH_FORMATS
def test_a_closed_mat_is_sprayed_though_it_counts_as_few_plants(tmp_path, name):
    mats = [(shapely.box(0, 0, 4, 2), FAT_HEN), (shapely.box(6, 0, 8, 2), UNKNOWN)]
    run = covered(
        survey(rows(8, 12), [(1, 1.2, FAT_HEN)]), [*mats, (shapely.box(10, 0, 12, 2), MAIZE)]
    )
    zones = prescribe(tmp_path, run, name=name)
    states = [at(zones, x, 1.1)[1] for x in range(1, 12, 2)]
    assert states == ["spray", "spray", "clean", "unknown", "clean", "clean"]


def test_a_sliver_at_the_edge_of_unknown_ground_is_not_clean(tmp_path):
    save(tmp_path / "field.geojson", shapely.box(0, 0, 12, 2.2))
    zones = prescribe(tmp_path, survey(rows(3, 12), [(3, 1.2, UNKNOWN)] * 9))
    assert [at(zones, x, 2.1)[1] for x in (3, 9)] == ["unknown", "clean"]


def test_a_threshold_may_be_of_cover(tmp_path):
    mats = [(shapely.box(0, 0, 2, 2), FAT_HEN), (shapely.box(4, 0, 6, 0.5), FAT_HEN)]
    run = survey(rows(8, 12), [(9, 1.2, FAT_HEN)] * 9)
    plan = PLAN.replace("plants_per_m2: 1", "cover_percent: 30 %")
    zones = prescribe(tmp_path, covered(run, mats), plan)
    assert [at(zones, x, 1)[0] for x in (1, 5, 9)] == [150, 0, 0]
    assert at(zones, 1, 1, columns=["COVER_PCT"]) == (100,)
    with pytest.raises(WeedscoutError, match="hold no cover"):
        prescribe(tmp_path, run, plan)


def test_a_weed_of_no_known_species_may_be_the_one_that_a_threshold_names(tmp_path):
    run = survey(rows(8, 12), [(3, 2.7, ("weed", "weed"))] * 9 + [(7, 2.7, CHARLOCK)] * 9)
    zones = prescribe(tmp_path, run, PLAN + "    species: Cleavers")
    assert [at(zones, x, 3)[1] for x in (3, 7)] == ["unknown", "clean"]


def test_ground_is_not_clean_where_a_loosely_placed_patch_may_stand(tmp_path):
    def states(sigma_m, plants):
        run = survey(rows(8, 12), plants)
        loose = run.plants._replace(uncertainty_m=np.full(len(plants), sigma_m))
        zones = prescribe(tmp_path, replace(run, plants=loose))
        return [at(zones, x, 3)[1] for x in (1, 3, 5, 7, 9)]

    patch = [(5, 2.7, FAT_HEN)] * 4
    assert states(0.03, patch) == ["clean", "clean", "spray", "clean", "clean"]
    assert states(0.6, patch) == ["clean", "unknown", "spray", "unknown", "clean"]
    on_an_edge = [(3.9, 2.7, FAT_HEN), (4.1, 2.7, FAT_HEN)] * 2
    assert states(0.3, on_an_edge) == ["clean", "unknown", "unknown", "clean", "clean"]


def test_a_half_seen_cell_can_be_weedy_but_is_clean_only_if_the_plan_says_so(tmp_path):
    run = survey(rows(1, 12), [(3, 0.5, FAT_HEN)] * 2 + [(5, 0.5, FAT_HEN)] * 4)
    zones = prescribe(tmp_path, run)
    assert [at(zones, x, 1.5) for x in (1, 3, 5)] == [(80, "unseen")] + [(150, "spray")] * 2
    _, note = write_prescription(merge([run]), tmp_path / "plan.yaml", tmp_path / "b.shp")
    assert "16 m² with few weeds were seen only in part" in note
    zones = prescribe(tmp_path, run, PLAN + "min_seen_percent: 40")
    assert [at(zones, x, 1.5) for x in (1, 3)] == [(0, "clean"), (150, "spray")]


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
        ("plants_per_m2: 1", "species: Fat Hen", "needs plants_per_m2, cover_percent or both"),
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
