"""From a folder of geotagged photos to its maps."""

import csv
import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from bs4 import BeautifulSoup
from pyogrio import raw

from tests.support import surveys
from tests.support.command import failure, weedscout
from tests.support.geotags import fix, write_tagged
from tests.support.pictures import draw_plants, soil, write_video
from tests.support.yolo import write_yolo
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.rig import Rig
from weed_core.imaging.photo_tags import PhotoScale
from weed_core.pipeline import CROWDED, Pipeline, PipelineSettings
from weed_core.runs.reading import read_survey
from weed_core.runs.scanning import FrameMapper
from weed_core.runs.writing import RunWriter
from weed_core.sources.recorded import PhotoSource
from weed_station.importing.detail import Detail
from weed_tools.export.formats import Request
from weed_tools.export.merging import merge

PLACES = surveys.degrees([(0, 0), (40, 10), (15, 30)])
PHONE = {"FocalLengthIn35mmFilm": 26, "DateTimeOriginal": "2026:05:12 11:30:00"}
AREA_M2 = 1.5**2 * 34.6 / 26 * 25.96 / 26
DISC_SHARE = math.pi * 40**2 / (640 * 480)
NAMELESS = "<b>no place.jpg"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Of maize and fat hen, they have 2 and 2, 1 and 1, none, and 2 and 1."""
    folder = tmp_path_factory.mktemp("photos")
    for name, plants, place, focal_mm in zip("abc", (4, 2, 0), PLACES, (26, 0, 26), strict=True):
        tags = PHONE | fix(*place[::-1]) | {"FocalLengthIn35mmFilm": focal_mm}
        write_tagged(folder / f"{name}.jpg", draw_plants(plants), **tags)
    write_tagged(folder / NAMELESS, draw_plants(3), **PHONE)
    return folder


@pytest.fixture(scope="module")
def mapped(photos, colour_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("mapped")
    run = out / "run"
    scan = weedscout("scan", photos, "--out", run, "--model", colour_model, "--height-m", 1.5)
    files = [f"--out={out}/map.{suffix}" for suffix in ("html", "gpkg", "geojson", "csv", "gpx")]
    return out, scan, weedscout("map", run, *files)


def scanned(photos, run, model, scale=None, fault="", **settings):
    pipeline = Pipeline(PipelineSettings(str(model), **settings))
    mapper = FrameMapper(Rig(), RunWriter(run, pipeline, False, 0, scale=scale))
    for frame in iter(PhotoSource(photos).read, None):
        found = replace(pipeline.process(frame), fault=fault * (frame.index == 3))
        mapper.add(replace(frame, origin=str(photos)), found)
    mapper.close()
    return read_survey(run)


def read_layer(path, layer):
    about, _, shapes, columns = raw.read(path, layer=layer)
    return dict(zip(about["fields"], columns, strict=True)), shapes


def write(field, path):
    Request([path], 1.0, [], 1000, None).write(field, path)
    return path


def total(field, label):
    return next(total for total in field.totals if total.name == label)


def test_each_photo_is_a_point_with_its_counts_and_cover(mapped):
    table, shapes = read_layer(mapped[0] / "map.gpkg", "photos")
    assert [name.rpartition("/")[2] for name in table["file"]] == [
        NAMELESS,
        "a.jpg",
        "b.jpg",
        "c.jpg",
    ]
    assert shapes[0] is None
    points = shapely.get_coordinates(shapely.from_wkb(shapes[1:]))
    assert np.linalg.norm(points[1] - points[0]) == pytest.approx(math.hypot(40, 10), abs=0.05)
    assert table["all weeds count"].tolist() == [1, 2, 1, 0]
    assert table["Maize count"].tolist() == [2, 2, 1, 0]
    np.testing.assert_allclose(table["all weeds cover"] / DISC_SHARE, [1, 2, 1, 0], atol=0.3)
    np.testing.assert_allclose(table["all weeds per m2"] * AREA_M2, [1, 2, np.nan, 0], rtol=0.01)

    features = json.loads((mapped[0] / "map.geojson").read_text())["features"]
    assert [feature["properties"]["Fat_Hen count"] for feature in features] == [1, 2, 1, 0]
    assert features[0]["geometry"] is features[2]["properties"]["area_m2"] is None
    np.testing.assert_allclose(
        [f["geometry"]["coordinates"] for f in features[1:]], PLACES, atol=1e-7
    )


def test_totals_count_every_photo_and_divide_by_those_of_a_known_area(mapped):
    table, _ = read_layer(mapped[0] / "map.gpkg", "totals")
    assert (table["label"][0], table["placed"][0], table["unplaced"][0]) == ("Fat_Hen", 3, 1)
    assert table["per_m2"][0] == pytest.approx(3 / (3 * AREA_M2), rel=0.01)
    assert table["cover"][0] == pytest.approx(DISC_SHARE, rel=0.2)
    with (mapped[0] / "run" / "photos.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert float(rows[1]["weed_per_m2"]) == pytest.approx(2 / AREA_M2, rel=0.01)
    assert (rows[0]["latitude"], rows[1]["latitude"]) == ("", "52.14000000")


def test_photos_that_lack_something_are_named(mapped):
    page = BeautifulSoup((mapped[0] / "map.html").read_text(), "html.parser")
    for text in (mapped[1].stderr, mapped[2].stderr, page.select_one("#notes").text):
        assert f"1 of 4 photos has no position, and no point on the map: {NAMELESS}" in text
        assert "1 of 4 photos has no focal length, and so no plants per m²: b.jpg" in text
        assert "photos have no position, so" not in text


def test_the_report_shades_each_point(mapped):
    page = BeautifulSoup((mapped[0] / "map.html").read_text(), "html.parser")
    legend = page.select_one(".legend")
    assert [item.text for item in legend.select("li")] == ["not measured", "none found", "under 2"]
    assert [path["d"].count("M") for path in page.select('g[data-layer="0"] path')] == [1, 1, 1]
    assert [row.td.text for row in page.select("#photos tbody tr")] == ["1", "2", "1", "0"]
    assert "2026-05-1" in page.select_one("header").text


def test_a_quadrat_needs_no_lens_and_a_crowded_photo_is_not_clean(photos, colour_model, tmp_path):
    run = scanned(photos, tmp_path / "run", colour_model, PhotoScale(quadrat_m2=0.25), CROWDED)
    field = merge([run])
    assert total(field, "Fat_Hen").per_m2 == 4 / 0.75
    table, _ = read_layer(write(field, tmp_path / "map.gpkg"), "photos")
    np.testing.assert_array_equal(table["all weeds count"], [1, 2, 1, np.nan])


def test_a_mask_leaves_less_ground(photos, colour_model, tmp_path):
    mask = np.full((480, 640), 255, np.uint8)
    mask[:, 320:] = 0
    cv2.imwrite(path := str(tmp_path / "mask.png"), mask)
    run = scanned(photos, tmp_path / "run", colour_model, PhotoScale(1.5), mask=path)
    assert run.photos.area_m2[0] == pytest.approx(AREA_M2 / 2, rel=0.02)


def test_plants_that_may_be_weeds_leave_no_photo_clean(photos, tmp_path):
    model = write_yolo(tmp_path / "yolo.onnx", [(4, 20, 24, 40, 0, 0.9, 0)])
    field = merge([scanned(photos, tmp_path / "run", model, PhotoScale(quadrat_m2=1))])
    table, _ = read_layer(write(field, tmp_path / "map.gpkg"), "photos")
    assert np.isnan(table["all weeds per m2"]).all()
    assert table["fat hen per m2"].tolist() == [1] * 4
    assert not any("cover" in name for name in table)
    assert "none found" not in write(field, tmp_path / "map.html").read_text()


def test_a_watched_plant_has_its_photos_position(photos, colour_model, tmp_path):
    run = scanned(photos, tmp_path / "run", colour_model, watch="Fat_Hen")
    assert write(merge([run]), tmp_path / "walk.gpx").read_text().count('lat="52.14000000"') == 2
    assert write(merge([run]), tmp_path / "map.html").read_text().count('id="pin-') == 3
    latitudes = [alert[-1] for alert in Detail(run, 0).alerts(0)[1]]
    assert latitudes == pytest.approx([*PLACES[[0, 0, 1], 1], None])


def test_a_second_scan_replaces_the_first(photos, colour_model, tmp_path):
    field = merge([scanned(photos, tmp_path / name, colour_model) for name in "ab"])
    assert (len(field.photos.file), total(field, "Maize")[3:5]) == (4, (3, 2))


def test_photos_change_no_drives_density_and_make_no_grid(mapped, tmp_path):
    run, drive = read_survey(mapped[0] / "run"), surveys.lopsided_field()
    field = merge([drive, run])
    assert total(field, "Maize").per_m2 == total(merge([drive]), "Maize").per_m2
    assert total(field, "Maize").unplaced == 5
    with pytest.raises(WeedscoutError, match="photos are only samples"):
        write(merge([run]), tmp_path / "map.tif")


@pytest.mark.parametrize("tags", [{}, fix(52.14, 9.93)])
@pytest.mark.parametrize("model", ["", "rangeland"])
def test_one_bare_photo_gives_a_map(tmp_path, model, tags):
    field = merge(
        [scanned(write_tagged(tmp_path / "a.jpg", soil(), **tags), tmp_path / "r", model)]
    )
    assert ("There is no map" in write(field, tmp_path / "map.html").read_text()) == (not tags)
    assert len(read_layer(write(field, tmp_path / "map.gpkg"), "photos")[1]) == 1


def test_a_photo_from_elsewhere_is_named(colour_model, tmp_path):
    for name, latitude in (("a", 52), ("b", 52), ("holiday", 40)):
        write_tagged(tmp_path / f"{name}.jpg", soil(64, 48), **fix(latitude, 9))
    with pytest.raises(WeedscoutError, match=r"holiday\.jpg lies farthest"):
        merge([scanned(tmp_path, tmp_path / "run", colour_model)])


def test_a_video_takes_no_height(tmp_path):
    video = write_video(tmp_path / "drive.avi", [soil(64, 48)])
    assert "are for photos" in failure("scan", video, "--out", tmp_path / "run", "--height-m", 1)
