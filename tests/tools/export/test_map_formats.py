"""Each format, read back by other code than wrote it."""

import csv
import json
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.warp
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.surveys import (
    ANTIMERIDIAN,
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
from weed_core.common.errors import WeedscoutError
from weed_tools.export.geojson import write_geojson
from weed_tools.export.geopackage import write_geopackage
from weed_tools.export.geotiff import write_geotiff
from weed_tools.export.gpx import write_gpx
from weed_tools.export.merging import merge
from weed_tools.export.spreadsheet import write_csv
from weed_tools.export.staging import staged

WRITERS = {
    ".csv": write_csv,
    ".geojson": write_geojson,
    ".gpkg": lambda field, path: write_geopackage(field, path, 1.0),
    ".gpx": lambda field, path: write_gpx(field, path, [], 1000),
    ".tif": lambda field, path: write_geotiff(field, path, 1.0),
}
ORIGINS = [GERMANY, ARGENTINA, ANTIMERIDIAN]


def export(path, *runs):
    WRITERS[path.suffix](merge(runs), path)
    return path


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def query(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def waypoints(path):
    return [point.findtext("{*}name") for point in ElementTree.parse(path).getroot()]


@pytest.mark.parametrize("origin", ORIGINS)
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".gpkg", {"layer": "plants"}),
        (".geojson", {}),
        (".gpx", {"layer": "waypoints"}),
        (".csv", {"X_POSSIBLE_NAMES": "longitude", "Y_POSSIBLE_NAMES": "latitude"}),
    ],
)
def test_gdal_finds_the_unknown_plants_where_they_stand(tmp_path, origin, suffix, options):
    path = export(tmp_path / f"map{suffix}", lopsided_field(origin))
    about, _, shapes, columns = pyogrio.raw.read(path, **options)
    table = dict(zip(about["fields"], columns, strict=True))
    is_unknown = table["type" if suffix == ".gpx" else "role"] == "unknown"
    x, y = shapely.get_coordinates(shapely.from_wkb(shapes[is_unknown])).T
    found = np.transpose(rasterio.warp.transform(about["crs"] or "EPSG:4326", "EPSG:4326", x, y))
    assert found == pytest.approx(degrees([(5.5, 0.5), (0.5, 4.5)], origin), abs=2e-8)
    assert "0.03" in str(table["desc" if suffix == ".gpx" else "uncertainty_m"][0])


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_geotiff_has_the_patch_where_it_grows_and_no_data_where_nothing_was_seen(
    tmp_path, origin
):
    with rasterio.open(export(tmp_path / "map.tif", lopsided_field(origin))) as raster:
        names = ("all weeds", "Fat Hen", "Maize", "Ragweed (suspected)", "unknown")
        assert raster.descriptions == names
        places = degrees([(10, 1), (1.5, 1), (1.5, 6), (10, 7)], origin)
        x, y = rasterio.warp.transform("EPSG:4326", raster.crs, *places.T)
        patch, *clean, unseen = (cell[0] for cell in raster.sample(np.c_[x, y], masked=True))
    assert patch > 5
    assert clean == [0, 0]
    assert unseen is np.ma.masked


def test_fields_far_apart_make_a_small_geotiff(tmp_path):
    far = lopsided_field(degrees((30_000, 40_000)).tolist(), start_s=600)
    path = export(tmp_path / "map.tif", lopsided_field(), far)
    with rasterio.open(path) as raster:
        x, y = rasterio.warp.transform("EPSG:4326", raster.crs, *far.plants.position[5:6].T)
        assert next(raster.sample(np.c_[x, y]))[0] > 0
        assert np.isnan(raster.read(window=((9000, 9001), (9000, 9001)))).all()
    assert path.stat().st_size < 3e6
    with pytest.raises(WeedscoutError, match="choose larger cells"):
        write_geotiff(merge([lopsided_field(), far]), path, 0.1)


def test_a_geopackages_layers_agree(tmp_path):
    run = lopsided_field(unplaced={UNKNOWN: 3}, notes=["it rained"])
    path = export(tmp_path / "wet! field?" / "map.gpkg", run)
    layers = {"plants", "density", "seen", "path", "totals", "notes"}
    assert {name for (name,) in query(path, "SELECT table_name FROM gpkg_contents")} == layers
    sums = 'SELECT sum(seen_m2), sum(seen_m2 * "all weeds"), sum(seen_m2 * unknown) FROM density'
    assert query(path, sums)[0] == pytest.approx((51, 40, 2), rel=0.003)
    assert query(path, "SELECT sum(area_m2) FROM seen")[0][0] == pytest.approx(51, rel=0.003)
    assert query(path, "SELECT count(*), count(geom), count(id) FROM plants") == [(58, 55, 55)]
    assert query(path, "SELECT placed, unplaced FROM totals WHERE label = 'unknown'") == [(2, 3)]
    assert query(path, "SELECT note FROM notes")[0] == ("it rained",)
    slivers = query(path, "SELECT DISTINCT Maize FROM density WHERE seen_m2 < 0.1")
    assert slivers == [(None,)]


def test_the_odometrys_frame_is_never_passed_off_as_the_earth(tmp_path):
    run = lopsided_field(None)
    about = pyogrio.read_info(export(tmp_path / "map.gpkg", run), "seen")
    assert about["crs"].startswith('LOCAL_CS["odometry"')
    assert about["total_bounds"] == pytest.approx((0, 0, 12, 8))
    with rasterio.open(export(tmp_path / "map.tif", run)) as raster:
        assert raster.crs.to_wkt().startswith('LOCAL_CS["odometry"')
    assert list(read_csv(export(tmp_path / "map.csv", run))[0])[-2:] == ["x_m", "y_m"]
    for name in ("map.geojson", "map.gpx"):
        with pytest.raises(WeedscoutError, match="needs positions on the earth"):
            export(tmp_path / name, run)


def test_a_run_with_no_positions_gives_its_counts(tmp_path):
    run = survey(origin=None, unplaced={FAT_HEN: 2, UNKNOWN: 1})
    lines = read_csv(export(tmp_path / "map.csv", run))
    assert [line["label"] + line["x_m"] for line in lines] == ["Fat Hen", "Fat Hen", "unknown"]
    totals = query(export(tmp_path / "map.gpkg", run), "SELECT unplaced, per_m2 FROM totals")
    assert totals == [(2, None), (1, None)]
    with pytest.raises(WeedscoutError, match="needs seen ground"):
        export(tmp_path / "map.tif", run)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_clean_field_is_a_map_too(tmp_path, suffix):
    path = export(tmp_path / f"map{suffix}", survey(rows(2, 5)))
    if suffix == ".tif":
        with rasterio.open(path) as raster:
            assert raster.read(masked=True).max() == 0
    else:
        layer = "plants" if suffix == ".gpkg" else 0
        assert pyogrio.read_info(path, layer, force_feature_count=True)["features"] == 0


def test_tiles_are_written_as_shares(tmp_path):
    tiles = [(0.25, 0.25, FAT_HEN), (0.75, 0.25, UNKNOWN), (0.25, 0.75, MAIZE), (0.75, 0.75, MAIZE)]
    run = survey(rows(1, 1), tiles=tiles, origin=None)
    with rasterio.open(export(tmp_path / "map.tif", run)) as raster:
        assert raster.read().ravel().tolist() == [0.25, 0.25, 0.5, 0.25]
        assert set(raster.units) == {"share"}
    on_earth = survey(rows(1, 1), tiles=tiles)
    path = export(tmp_path / "map.gpkg", on_earth)
    assert query(path, "SELECT round(share, 2) FROM totals") == [(0.25,), (0.5,), (0.25,)]
    assert query(path, "SELECT round(sum(area_m2), 2) FROM tiles") == [(1,)]
    assert waypoints(export(tmp_path / "map.gpx", on_earth)) == ["Fat Hen 1", "unknown 1"]


def test_geojson_has_null_for_what_is_not_known(tmp_path):
    run = survey(rows(1, 2), [(1, 0.5, FAT_HEN)], unplaced={UNKNOWN: 1})
    run = replace(run, plants=run.plants._replace(uncertainty_m=np.array([np.inf])))
    placed, unplaced = json.loads(export(tmp_path / "map.geojson", run).read_text())["features"]
    assert placed["properties"]["uncertainty_m"] is None
    assert (unplaced["properties"]["label"], unplaced["geometry"]) == ("unknown", None)


def test_a_spreadsheet_gets_utf_8_and_no_formula(tmp_path):
    plants = [(1, 0.5, ("Gänsefuß", "weed")), (2, 0.5, ("=1+1", "weed"))]
    path = export(tmp_path / "map.csv", survey(rows(1, 3), plants, origin=ARGENTINA, name="-a"))
    assert path.read_bytes().startswith(b"\xef\xbb\xbfrun,")
    first, second = read_csv(path)
    assert (first["label"], second["label"], first["run"]) == ("Gänsefuß", "'=1+1", "'-a")
    assert float(first["latitude"]) < 0


def test_species_may_be_named_like_columns(tmp_path):
    labels = ["FID", "Geom", "SEEN_M2", "Unknown", 'a"; --', "all weeds"]
    run = survey(rows(1, 2), scatter(6, 1, 1, [(label, "weed") for label in labels]))
    write_geopackage(merge([run]), tmp_path / "map.gpkg", 1000)
    (cell,) = query(tmp_path / "map.gpkg", "SELECT * FROM density")
    assert cell[2:] == pytest.approx((2, 3, *[0.5] * 6, 0), rel=0.003)


@settings(max_examples=25, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1))
def test_any_label_stays_text(label):
    run = survey(rows(1, 2), [(1, 0.5, (label, "weed"))], name="caf\udce9")
    with tempfile.TemporaryDirectory() as folder:
        (line,) = read_csv(export(Path(folder, "map.csv"), run))
        assert line["label"] in (label, f"'{label}")
        (feature,) = json.loads(export(Path(folder, "map.geojson"), run).read_text())["features"]
        assert feature["properties"]["label"] == label
        assert len(waypoints(export(Path(folder, "map.gpx"), run))) == 1


@pytest.mark.parametrize(
    ("species", "watch", "more", "expected", "note"),
    [
        ([], "", [], ["Fat Hen 1", "Dock 1"], "for all weeds"),
        ([], "", [SUSPECTED_RAGWEED], ["Ragweed? 1"], ""),
        ([], "fat_hen, Ragweed", [], ["Fat Hen 1"], "no Ragweed was found"),
        (["dock;maize"], "Fat Hen", [SUSPECTED_RAGWEED], ["Maize 1", "Dock 1"], ""),
        (["ragweed"], "", [SUSPECTED_RAGWEED], ["Ragweed? 1"], ""),
    ],
)
def test_waypoints_are_the_listed_plants_and_the_unknown(
    tmp_path, species, watch, more, expected, note
):
    kinds = [UNKNOWN, FAT_HEN, MAIZE, ("Dock", "weed"), *more]
    run = survey(rows(1, 9), [(x + 1, 0.5, kind) for x, kind in enumerate(kinds)], watch=watch)
    notes = write_gpx(merge([run]), tmp_path / "walk.gpx", species, 1000)
    assert waypoints(tmp_path / "walk.gpx") == ["unknown 1", *expected]
    assert [note in text for text in notes] == [True] * bool(note)


def test_a_full_list_of_waypoints_keeps_the_rare_species_and_some_unknown(tmp_path):
    plants = [*scatter(200, 8, 1, [FAT_HEN, UNKNOWN]), (8.5, 0.5, ("Ragweed", "weed"))]
    field = merge([survey(rows(1, 9), plants)])
    (note,) = write_gpx(field, tmp_path / "walk.gpx", ["Fat Hen", "Ragweed"], 20)
    names = waypoints(tmp_path / "walk.gpx")
    assert len(set(names)) == 20
    assert {"Ragweed 1", "Fat Hen 17", "unknown 2"} <= set(names)
    assert "18 of 101 listed and 2 of 100 unknown" in note
    with pytest.raises(WeedscoutError, match="no plant is called Fathen; the runs have Fat Hen"):
        write_gpx(field, tmp_path / "walk.gpx", ["Fathen"], 20)


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path, statistics = tmp_path / "map.tif", tmp_path / "map.tif.aux.xml"
    path.write_text("old")
    statistics.touch()
    with pytest.raises(KeyboardInterrupt), staged(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), set(tmp_path.iterdir())) == ("old", {path, statistics})
    export(path, lopsided_field())
    assert list(tmp_path.iterdir()) == [path]


def test_every_format_has_cover_and_no_zero_where_plants_are_unknown(tmp_path):
    run = survey(rows(4, 12), [(1.5, 0.5, FAT_HEN), (9.5, 1.5, UNKNOWN)])
    run = covered(run, [(shapely.box(0, 0, 6, 4), FAT_HEN)], size_m=(12, 4))
    again = replace(run, description=run.description | {"id": "again"})
    csv_file, geojson, gpkg, gpx, tif = (
        export(tmp_path / f"a{end}", run, again) for end in WRITERS
    )
    assert [row["cover"] for row in read_csv(csv_file)] == ["1.000", "0.000"]
    assert json.loads(geojson.read_text())["features"][0]["properties"]["cover"] == 1
    assert query(gpkg, "select label, cover from totals") == [("Fat Hen", 0.5), ("unknown", 0)]
    assert query(gpkg, 'select max("all weeds cover") from density') == [(1,)]
    assert "cover 100%" in gpx.read_text()
    assert merge([run, again]).cover.area_m2.sum() == 48
    with rasterio.open(tif) as raster:
        places = degrees([(3.5, 2.5), (9.5, 1.5), (7.8, 3)])
        x, y = rasterio.warp.transform("EPSG:4326", raster.crs, *places.T)
        bands = dict(
            zip(raster.descriptions, np.transpose([*raster.sample(np.c_[x, y])]), strict=True)
        )
    np.testing.assert_equal(bands["all weeds"], [np.nan, np.nan, 0])
    np.testing.assert_equal(bands["all weeds cover"], [1, np.nan, 0])
