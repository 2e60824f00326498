"""Liquid never goes where the user's files say or suggest that it must not."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import shapely

from tests.support.surveys import degrees, rows, survey
from tests.tools.export.spraying import (
    BOTH_FORMATS,
    FIELD,
    PLAN,
    at,
    on_earth,
    prescribe,
    read_zones,
    save,
    wet,
)
from weed_core.common.errors import WeedscoutError
from weed_tools.export.merging import merge
from weed_tools.export.prescription import write_prescription

POND = shapely.box(6, 4, 10, 7)
GIS_FORMS = {
    "geojson": {"COORDINATE_PRECISION": 12},
    "kml": {},
    "shp": {"crs": "EPSG:25832"},
    "gpkg": {"crs": "EPSG:3035"},
}
FORMS = [*GIS_FORMS, "kmz", "zipped folder", "gpx", "isoxml", "zipped isoxml"]


def task_data(folder, *fields):
    """Each field is a list of polygons with their ISOXML type. They go in a file of their own."""

    def ring(kind, line):
        points = (f'<PNT A="2" C="{y:.9f}" D="{x:.9f}"/>' for x, y in degrees(line.coords[:-1]))
        return f'<LSG A="{kind}">{"".join(points)}</LSG>'

    def polygon(kind, shape):
        holes = "".join(ring(2, hole) for hole in shape.interiors)
        return f'<PLN A="{kind}">{ring(1, shape.exterior)}{holes}</PLN>'

    elements = (
        f'<PFD A="PFD{n}" C="Field {n}">{"".join(polygon(*one) for one in field)}</PFD>'
        for n, field in enumerate(fields, start=1)
    )
    folder.mkdir(parents=True)
    (folder / "PFD00001.XML").write_text(f"<XFC>{''.join(elements)}</XFC>")
    (folder / "TASKDATA.XML").write_text(
        '<ISO11783_TaskData VersionMajor="4"><XFR A="PFD00001" B="1"/></ISO11783_TaskData>'
    )
    return folder / "TASKDATA.XML"


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))


def write(stem, form, shapes):
    """Returns the file's name for a plan. Only some forms can hold a line."""
    if form in GIS_FORMS:
        save(path := stem.with_suffix(f".{form}"), *shapes, **GIS_FORMS[form])
    elif form == "kmz":
        stem.mkdir()
        save(stem / "doc.kml", *shapes)
        path = zipped(stem).rename(stem.with_suffix(".kmz"))
    elif form == "zipped folder":
        (stem / "__MACOSX").mkdir(parents=True)
        (stem / "__MACOSX/._shapes.shp").write_bytes(b"\0\5\26\7")
        save(stem / "shapes.shp", *shapes)
        path = zipped(stem)
    elif form == "gpx":
        lines = shapely.get_parts([s.boundary if s.area else s for s in shapes])
        tracks = (
            "".join(f'<trkpt lat="{y:.10f}" lon="{x:.10f}"/>' for x, y in degrees(line.coords))
            for line in lines
        )
        text = "".join(f"<trk><trkseg>{track}</trkseg></trk>" for track in tracks)
        (path := stem.with_suffix(".gpx")).write_text(f'<gpx version="1.1">{text}</gpx>')
    else:
        path = task_data(stem / "TASKDATA", [(1, shape) for shape in shapes])
        path = zipped(stem) if form == "zipped isoxml" else path
    return path.relative_to(stem.parent)


def blob(random, middle, radius_m):
    """Star-shaped, and so often concave."""
    angles = np.linspace(0, 2 * np.pi, count := random.integers(5, 10), endpoint=False)
    corners = (
        radius_m * random.uniform(0.7, 1, count) * np.exp(1j * (angles + random.uniform(0, 7)))
    )
    return shapely.Polygon(np.c_[corners.real, corners.imag] + middle)


def drawn(random, pond, way):
    ring = shapely.get_coordinates(pond)
    if way == "polygon":
        return [pond.reverse() if random.random() < 0.5 else pond]
    if way == "closed line":
        return [shapely.LineString(ring)]
    cuts = [0, *sorted(random.choice(range(1, len(ring) - 1), 2, replace=False)), len(ring) - 1]
    paths = [ring[start : end + 1].copy() for start, end in pairwise(cuts)]
    for path in paths * (way == "paths with gaps"):
        path[-1] += 0.03 * (path[-2] - path[-1])
    return [shapely.LineString(path[:: random.choice([-1, 1])]) for path in paths]


@pytest.mark.parametrize("seed", range(4 * len(FORMS)))
def test_no_liquid_reaches_a_no_spray_zone_or_an_obstacle_or_leaves_the_field(tmp_path, seed):
    random, round_, form = np.random.default_rng(seed), *divmod(seed, len(FORMS))
    field = blob(random, (6, 4), 9)
    obstacle = blob(random, (3.5, 4), 1.5)
    pond = blob(random, random.uniform((7, 0), (13, 8)), random.uniform(0.3, 3))
    field_form, pond_form = FORMS[(form + round_) % len(FORMS)], FORMS[form]
    way = ["polygon", "closed line", "paths", "paths with gaps"][round_]
    outlines = (
        [field - obstacle] if random.random() < 0.4 else random.permutation([field, obstacle])
    )
    pond_shapes = drawn(random, pond, "polygon" if "isoxml" in pond_form else way)
    buffer_m = random.choice([0, 0.7])
    (tmp_path / "plan.yaml").write_text(f"""
boundary: {write(tmp_path / "field", field_form, outlines)}
no_spray: {write(tmp_path / "pond", pond_form, pond_shapes)}
no_spray_buffer_m: {buffer_m}
section_width_m: {random.choice([0.5, 1.3, 3])}
row_direction_deg: {random.choice([0, 17, 45, 90, 250])}
max_grid_cells: 60
unseen_rate_l_ha: 80
thresholds: {{plants_per_m2: 1, rate_l_ha: 150}}
""")
    merged = merge([survey(rows(1, 12))] if seed % 2 else [survey(rows(4, 12, 2))])
    dry = on_earth(obstacle | pond.buffer(buffer_m, quad_segs=64))
    for name in ("rx.shp", "rx.zip"):
        write_prescription(merged, tmp_path / "plan.yaml", tmp_path / name)
        sprayed = wet(read_zones(tmp_path / name))
        assert shapely.area(sprayed).sum() > 0.2 * on_earth(field).area
        assert shapely.within(sprayed, on_earth(field)).all()
        assert not shapely.intersects(sprayed, dry).any()


@BOTH_FORMATS
def test_an_isoxml_boundary_brings_its_obstacles_and_leaves_the_next_field_dry(tmp_path, name):
    task_data(tmp_path / "TASKDATA", [(1, FIELD), (3, POND)], [(1, shapely.box(12, 0, 40, 8))])
    plan = PLAN.replace("field.geojson", "TASKDATA") + "no_spray_buffer_m: 0.5"
    zones = prescribe(tmp_path, plan=plan, name=name)
    assert [at(zones, x, 5.6)[0] for x in (4.9, 5.6, 8.1)] == [80, 0, 0]
    assert at(zones, 20, 4) is None


def test_our_own_task_file_is_a_boundary(tmp_path):
    save(tmp_path / "field.geojson", FIELD - POND)
    prescribe(tmp_path, name="rx.zip")
    zones = prescribe(tmp_path, plan=PLAN.replace("field.geojson", "rx.zip"))
    assert [at(zones, x, 5) for x in (5, 8)] == [(80, "unseen"), (0, "no-spray")]


def test_a_field_of_two_parts_is_sprayed_whole_but_an_unvisited_feature_is_not(tmp_path):
    beyond = shapely.box(20, 0, 24, 8)
    save(tmp_path / "field.geojson", shapely.MultiPolygon([FIELD, beyond]))
    assert at(prescribe(tmp_path), 22, 4) == (80, "unseen")
    save(tmp_path / "field.geojson", FIELD, beyond)
    assert at(prescribe(tmp_path), 22, 4) is None


def test_a_boundary_that_is_there_twice_is_one_but_a_headland_line_is_refused(tmp_path):
    save(tmp_path / "field.geojson", FIELD, FIELD)
    assert at(prescribe(tmp_path), 8, 6) == (80, "unseen")
    save(tmp_path / "field.geojson", FIELD, FIELD.buffer(-1))
    with pytest.raises(WeedscoutError, match="either may be the field"):
        prescribe(tmp_path)


@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param([shapely.LineString([(6, 4), (10, 4), (10, 7), (6, 7)])], id="three sides"),
        pytest.param(
            shapely.linestrings([[(5, 4), (10, 4), (10, 7.5)], [(6, 3.5), (6, 7), (11, 7)]]),
            id="paths that cross",
        ),
        pytest.param(
            [shapely.Polygon(shapely.box(6.2, 4.2, 6.5, 4.5).exterior, [POND.exterior])],
            id="the outer ring last",
        ),
    ],
)
def test_the_inside_of_a_roughly_drawn_pond_is_dry(tmp_path, shapes):
    save(tmp_path / "pond.geojson", *shapes)
    zones = prescribe(tmp_path, plan=PLAN + "no_spray: pond.geojson\nno_spray_buffer_m: 0.2")
    assert [at(zones, x, 5.5)[0] for x in (4.5, 8)] == [80, 0]


def test_ditches_around_the_field_are_no_pond(tmp_path):
    corners = shapely.get_coordinates(FIELD)
    save(tmp_path / "ditches.kml", *shapely.linestrings(np.stack([corners[:-1], corners[1:]], 1)))
    zones = prescribe(tmp_path, plan=PLAN + "no_spray: ditches.kml\nno_spray_buffer_m: 1")
    assert [at(zones, 8, y)[0] for y in (5, 7.5)] == [80, 0]


def test_a_zone_in_an_old_datum_is_widened_by_the_conversions_error(tmp_path):
    save(tmp_path / "pond.gpkg", shapely.box(30, 0, 34, 8), crs="EPSG:23032")
    save(tmp_path / "field.geojson", shapely.box(0, 0, 40, 8))
    zones = prescribe(tmp_path, plan=PLAN + "no_spray: pond.gpkg")
    assert [at(zones, x, 5)[0] for x in (15, 28.5)] == [80, 0]


def features(*geometries, **properties):
    listed = [{"type": "Feature", "properties": properties, "geometry": g} for g in geometries]
    return json.dumps({"type": "FeatureCollection", "features": listed})


RING = degrees(POND.exterior.coords).tolist()
GOOD = {"type": "Polygon", "coordinates": [RING]}
POINT = "<Point><coordinates>{},{}</coordinates></Point>".format(*RING[0])
KML = '<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{}</Document></kml>'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "a.json",
            features({"type": "MultiPolygon", "coordinates": [[RING], [[["x"]]]]}),
            "damaged",
        ),
        ("a.json", features(GOOD, {"type": "Polygon", "coordinates": []}), "no shape"),
        ("a.json", features({"type": "Point", "coordinates": RING[0]}, radius=9), "radius"),
        ("a.json", features(GOOD, {"type": "Point", "coordinates": RING[0][::-1]}), "swapped"),
        ("a.kml", KML.format(f"<Placemark>{POINT}{POINT}</Placemark>"), "not standard"),
        ("a.kml", KML.format(f"<Placemark>{POINT}</Placemark><NetworkLink/>"), "links to"),
        ("a.csv", "latitude,longitude\n52.14,9.93", "table without shapes"),
        ("a.zip", "not an archive", "not a zip file"),
        ("a.xml", '<ISO11783_TaskData><XFR A="PFD00001"/></ISO11783_TaskData>', "needs PFD00001"),
        ("a.xml", "<ISO11783_TaskData><PFD><PLN><LSG/></PLN></PFD></ISO11783_TaskData>", "binary"),
        ("a.xml", "<ISO11783_TaskData><PFD>", "no element found"),
    ],
    ids=lambda value: value[:12],
)
def test_a_no_spray_file_that_could_be_only_half_used_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(WeedscoutError, match=cause):
        prescribe(tmp_path, plan=PLAN + f"no_spray: {name}\nno_spray_buffer_m: 1")
