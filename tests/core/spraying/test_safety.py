"""Staying closed. tests/firmware/test_valves.py times the closing for each fault."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.support.drives import odometry
from tests.support.spraying import BOOM, GROUND, SprayedDrive, area_file, disc, mat
from weed_core.common.errors import WeedscoutError
from weed_core.config.settings import build
from weed_core.mapping import spray_report
from weed_core.spraying.geometry import judge_geometry
from weed_core.spraying.settings import SprayerSettings, boom_of
from weed_core.spraying.sprayer import Sprayer
from weed_core.tracking.keyframes import MAX_NEW_GROUND, MAX_WAIT_S
from weed_sim.valves import SimulatedValves

FAST = {"length_m": 1.6, "speed_m_s": 2}


def test_it_starts_disarmed_and_says_so_of_each_weed():
    assert not Sprayer(BOOM, SimulatedValves(8)).is_armed
    drive = SprayedDrive([disc(1.2, 0)], **FAST)
    drive.sprayer.disarm()
    assert not any(drive.run().valves.switched_on)
    assert drive.outcomes() == {0: "disarmed"}


def test_ground_that_passed_while_the_camera_was_blind_stays_dry():
    drive = SprayedDrive([mat(0.5, 5)], length_m=3.6, speed_m_s=2).run(until_s=0.6)
    drive.looks["fault"] = "dark"
    drive.run(until_s=1.2).looks.clear()
    drive.run()
    is_wet = [shapely.contains_xy(drive.wet, x_m, 0).any() for x_m in (1.0, 2.0, 2.7, 3.2)]
    assert is_wet == [True, False, False, True]


def test_no_liquid_lands_outside_the_boundary_or_in_a_zone(tmp_path):
    field, pond = [(-5, -5), (7, -5), (6, 5), (-5, 5)], [(3.5, 0.2), (4.5, 0.3), (4, 3)]
    settings = replace(BOOM, spray_area=area_file(tmp_path, field, pond))
    plants = [mat(0.5, 8, half_width_m=1), disc(4, 0.35)]
    drive = SprayedDrive(plants, settings, length_m=7.5, speed_m_s=2, curve_deg_m=5).run()
    wet = shapely.union_all(drive.wet)
    assert shapely.Polygon(field, [pond]).contains(wet)
    assert wet.contains(shapely.MultiPoint([(3, 0), (5.3, 0), (5.8, 0)]))
    assert drive.outcomes()[1] == spray_report.OUTSIDE_AREA


def test_a_plain_receiver_keeps_metres_from_a_zone(tmp_path):
    area = area_file(tmp_path, [(-9, -9), (9, -9), (9, 2), (-9, 2)])
    way = {"length_m": 4, "speed_m_s": 2, "gnss_noise_m": 1}
    drive = SprayedDrive([mat(0.5, 5)], replace(BOOM, spray_area=area), **way)
    assert not any(drive.run().valves.switched_on)


def test_a_geometry_that_is_too_short_is_refused_with_its_speed():
    drive = SprayedDrive([disc(1.2, 0)], replace(BOOM, nozzles_forward_m="0.25"), **FAST).run()
    assert not any(drive.valves.switched_on)
    with pytest.raises(WeedscoutError, match=r"above 1\.\d\d m/s the nozzles arrive before"):
        drive.sprayer.arm()


def test_the_top_speed_allows_for_the_wait_for_a_keyframe():
    """The view reaches from 0.354 to 0.927 m, and a decision takes up to 0.32 s."""

    def top_m_s(forward_m):
        settings = replace(BOOM, nozzles_forward_m=str(forward_m))
        return judge_geometry(settings, boom_of(settings), [GROUND])[0]

    room_m = 0.927 - 0.573 / 4 - BOOM.crop_buffer_m
    assert top_m_s(0) == pytest.approx((room_m - MAX_NEW_GROUND * 0.573) / 0.32, abs=0.01)
    assert top_m_s(0.6) == pytest.approx((room_m - 0.6) / (0.32 + MAX_WAIT_S), abs=0.01)


@pytest.mark.parametrize(("is_still", "reason"), [(False, ""), (True, "frozen")])
def test_carried_frames_keep_the_valves_working_but_show_no_new_ground(is_still, reason):
    drive = SprayedDrive([mat(0.5, 5)], length_m=3, speed_m_s=2).run(until_s=0.4)
    sprayer = drive.sprayer
    sprayer.see = lambda name, _, scene, __: sprayer.see_carried(name, scene.stamp_ns, is_still)
    closed_because = drive.run(until_s=1.3).sprayer.closed_because
    assert reason in closed_because and bool(closed_because) == is_still
    is_wet = [shapely.contains_xy(drive.wet, x_m, 0).any() for x_m in (1.5, 1.9)]
    assert is_wet == [not is_still, False]


def test_driving_faster_than_the_geometry_allows_closes_the_valves():
    settings = replace(BOOM, nozzles_forward_m="0.25", top_speed_m_s=1.0)
    drive = SprayedDrive([disc(1.2, 0)], settings, **FAST).run()
    assert not any(drive.valves.switched_on)
    assert drive.outcomes()[0].startswith("faster than the 1.")


def test_a_nozzle_beyond_the_view_is_refused():
    settings = replace(BOOM, nozzles_left_m="0, 0.6", nozzle_widths_m="0.1")
    with pytest.raises(WeedscoutError, match="nozzle 2 reaches beyond the view"):
        SprayedDrive([], settings, **FAST).run(until_s=0.2).sprayer.arm()


def test_one_silent_camera_of_two_closes_the_valves():
    drive = SprayedDrive([mat(0.5, 5)], **FAST).run(until_s=0.3)
    drive.sprayer.see("other", GROUND, *drive.look(drive.clock.now_ns, drive.time_s))
    assert drive.run(until_s=0.5).sprayer.closed_because == ""
    assert "frames are stale" in drive.run(until_s=0.6).sprayer.closed_because


def test_a_jump_of_the_odometry_forgets_the_weeds_ahead():
    drive = SprayedDrive([disc(1.0, 0)], length_m=1.6).run(until_s=0.8)
    drive.sprayer.receive("odom", odometry(drive.clock.now_ns + 1, 50j, 0))
    assert not any(drive.run().valves.switched_on)


def test_each_nozzle_is_pulsed_in_turn_but_only_when_armed():
    valves = SimulatedValves(8)
    sprayer = Sprayer(BOOM, valves)
    with pytest.raises(WeedscoutError, match="disarmed"):
        sprayer.test_nozzles()
    sprayer.arm()
    sprayer.test_nozzles()
    for stamp_ns in range(0, 10**10, 80_000_000):
        sprayer.tick(stamp_ns)
    assert valves.switched_on == [[(n * 10**9, n * 10**9 + 10**9 // 2)] for n in range(8)]


def test_the_nozzles_are_not_tested_on_the_move_or_in_a_dry_run():
    with pytest.raises(WeedscoutError, match="moving"):
        SprayedDrive([], **FAST).run(until_s=0.3).sprayer.test_nozzles()
    with pytest.raises(WeedscoutError, match="dry run"):
        SprayedDrive([], replace(BOOM, dry_run=True), **FAST).sprayer.test_nozzles()


@pytest.mark.parametrize(
    "typed", ["-0.1, 0.25", "-0.1,0.25", "-0,1; 0,25", "-0,1, 0,25", [-0.1, 0.25]]
)
def test_nozzles_may_be_typed_in_any_usual_way(typed):
    given = {"nozzles_left_m": typed, "nozzles_forward_m": -1, "nozzle_widths_m": 0.2}
    boom = boom_of(build(SprayerSettings, given))
    assert np.allclose(boom.ends, [[-1 - 0.2j, -1], [-1 + 0.15j, -1 + 0.35j]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nozzles_left_m": ""}, "nozzles_left_m must be metres"),
        ({"nozzles_forward_m": "nan"}, "nozzles_forward_m must be metres"),
        ({"nozzle_widths_m": "10"}, "from 0.01 to 2"),
        ({"nozzle_widths_m": "0.1, 0.1"}, "2 numbers for 8 nozzles"),
        ({"nozzles_left_m": "0.1, 0.1"}, "two nozzles in one place"),
        ({"min_weed_size_m": 0.2, "max_weed_size_m": 0.1}, "must be less"),
        ({"spray_area": "missing.geojson"}, "No such file"),
    ],
)
def test_settings_that_make_no_sense_are_refused(given, message):
    with pytest.raises(WeedscoutError, match=message):
        Sprayer(replace(BOOM, **given), SimulatedValves(8))


@pytest.mark.parametrize("text", ["boundary: a.kml", json.dumps({"type": "Polygon"}), "[]", ""])
def test_only_a_file_that_was_made_from_a_plan_is_a_spray_area(tmp_path, text):
    (path := tmp_path / "area").write_text(text)
    with pytest.raises(WeedscoutError, match="weedscout sprayer area"):
        Sprayer(replace(BOOM, spray_area=str(path)), SimulatedValves(8))
