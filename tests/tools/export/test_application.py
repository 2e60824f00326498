"""From the sprayer's reports, through a run's file, to its maps."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyogrio
import pytest
import shapely

from tests.support.drives import Robot
from tests.support.spraying import BOOM, SprayedDrive, disc
from tests.tools.export.test_report import Page
from weed_core.mapping.spray_report import NEAR_CROP, NOT_REACHED, SPRAYED
from weed_core.runs.as_applied import AsApplied
from weed_core.runs.reading import read_survey
from weed_sim.earth import FieldSite
from weed_tools.export.application import applications_of
from weed_tools.export.geopackage import write_geopackage
from weed_tools.export.merging import merge
from weed_tools.export.summary import summarise

SITE = FieldSite(52, 5.6, 40)


def sprayed_run(folder, **settings):
    plants = [disc(1.2, 0.1), disc(1.6, 0.46, label="<b>Dock")]
    way = {"length_m": 2.4, "speed_m_s": 2, "exact_poses": True}
    drive = SprayedDrive(plants, replace(BOOM, **settings), **way).run()
    robot = Robot([1.2 + 0.1j], folder, SITE)
    robot.drive(3)
    for report in drive.reports:
        robot.mapper.note_spraying(report._replace(stamp_ns=robot.stamp_ns))
    robot.mapper.close()
    return read_survey(folder, {}), shapely.area(drive.wet).sum()


def test_the_maps_show_where_liquid_went_and_why_a_weed_got_none(tmp_path):
    run, wet_m2 = sprayed_run(tmp_path)
    write_geopackage(field := merge([run]), tmp_path / "map.gpkg", 1)
    wet = shapely.from_wkb(pyogrio.raw.read(tmp_path / "map.gpkg", "sprayed")[2])
    assert shapely.area(wet).sum() == pytest.approx(wet_m2, rel=0.03)
    assert shapely.contains_xy(wet, *field.plants.position[0]).any()
    _, _, places, (labels, outcomes, _) = pyogrio.raw.read(tmp_path / "map.gpkg", "not_sprayed")
    assert (*labels, *outcomes) == ("<b>Dock", "no nozzle passed over it")
    true_place = shapely.Point(field.from_degrees(np.flip(SITE.degrees(1.6, 0.46))))
    assert shapely.from_wkb(places[0]).distance(true_place) < 0.03

    page = Page(tmp_path, run)
    text = " ".join("".join(page.root.find(".//*[@class='spraying']").itertext()).split())
    assert "Sprayed, weeds1 of 2" in text
    assert "Not sprayed: no nozzle passed over it1" in text
    assert "blanket spray99%" in text
    assert all(page.root.find(f".//path[@class='{name}']").get("d") for name in ("wet", "missed"))
    assert "Sprayed 1 of 2 weeds" in summarise(field)
    assert run.spraying[0].travel_m == pytest.approx([3, 3], abs=0.2)


def test_a_dry_run_never_passes_for_spraying(tmp_path):
    run, _ = sprayed_run(tmp_path, dry_run=True)
    page = Page(tmp_path, run)
    assert "Dry run: no valve opened" in page.source
    assert "Sprayed" not in page.source
    field = merge([run])
    assert "A dry run would have sprayed" in summarise(field)
    write_geopackage(field, tmp_path / "map.gpkg", 1)
    assert pyogrio.raw.read(tmp_path / "map.gpkg", "sprayed")[3][-1].all()


def test_a_weed_that_another_pass_sprayed_is_no_miss(tmp_path):
    run, _ = sprayed_run(tmp_path)
    (part,) = run.spraying
    both_wet = part._replace(position=part.position[[part.outcome.tolist().index("sprayed")] * 2])
    assert "Sprayed 1 of 1 weed" in summarise(merge([replace(run, spraying=[both_wet])]))


@pytest.mark.parametrize(
    ("weeds", "sprayed", "reasons"),
    [
        ([(NOT_REACHED, 0, 1), (NOT_REACHED, 0.04, 9)], 0, [(NOT_REACHED, 1)]),
        ([(NOT_REACHED, 0, 1), (NEAR_CROP, 0.04, 9), (NOT_REACHED, 0, 20)], 0, [(NEAR_CROP, 1)]),
        ([("disarmed", 0, 1), (SPRAYED, 0.04, 9), (SPRAYED, 0, 20)], 2, []),
        ([(NEAR_CROP, 0, 1), (NEAR_CROP, 0.04, 2), (NEAR_CROP, 0, 9)], 0, [(NEAR_CROP, 2)]),
        ([(NEAR_CROP, 0, 1), (SPRAYED, 0.2, 9), (NEAR_CROP, np.nan, 20)], 1, [(NEAR_CROP, 2)]),
    ],
    ids=["beside both", "the better reason", "sprayed later", "neighbours", "others"],
)
def test_a_weed_that_passes_share_is_a_miss_once_at_most(weeds, sprayed, reasons):
    (applied,) = applications_of(field_with(weeds))
    assert (applied.sprayed, applied.reasons) == (sprayed, reasons)


def test_only_a_later_run_makes_good_a_miss():
    hit, miss = [(SPRAYED, 0, 1)], [("disarmed", 0, 1)]
    assert applications_of(field_with(miss, hit))[0].reasons == []
    assert applications_of(field_with(hit, miss))[0].reasons == [("disarmed", 1)]


def field_with(*runs):
    """Each run has weeds: an outcome, a place along a line, and the robot's travel."""
    surveys = []
    for weeds in runs:
        outcomes, x_m, travel_m = map(np.array, zip(*weeds, strict=True))
        names = np.full(len(x_m), "Dock", object), outcomes.astype(object)
        part = AsApplied(False, 1, 2, 0, np.empty((0, 4, 2)), *names, np.c_[x_m, x_m * 0], travel_m)
        surveys.append(SimpleNamespace(spraying=[part]))
    return SimpleNamespace(surveys=surveys, crs=None)
