"""What is hit and what is spared, by the simulator's own geometry."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.support.spraying import BOOM, SprayedDrive, disc, mat, score
from weed_core.geometry.ground import as_pairs
from weed_core.mapping import spray_report
from weed_core.mapping.cover import CoverGrid
from weed_sim.valves import SimulatedValves
from weed_tools.evaluation.liquid import shapes_of

EXACT = {"length_m": 1.6, "exact_poses": True}


def scores_of(drive):
    truth, sprayer = drive.truth, drive.sprayer
    shapes = shapes_of(truth.weeds), shapes_of(truth.crops)
    return score(sprayer.settings, sprayer.boom, drive.valves.flowing, truth, *shapes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "way",
    [
        {"speed_m_s": 2, "length_m": 8},
        {"speed_m_s": 2, "slowest_m_s": 0.3, "curve_deg_m": 15, "length_m": 6},
    ],
    ids=["fast", "weaving and speeding up"],
)
def test_weeds_are_covered_with_little_liquid_though_the_tracks_slip(way):
    scores = scores_of(SprayedDrive(seed=1, **way).run())
    assert scores.weeds > 20
    assert scores.covered >= 0.98
    assert (scores.edge_errors_m <= 0.02).mean() >= 0.95
    assert scores.area_ratio <= 1.25
    assert scores.crop_sprayed == 0


@pytest.mark.parametrize("delays_s", [(0.08, 0.03), (0.02, 0.06)])
def test_unlike_delays_are_both_allowed_for(delays_s):
    settings = replace(BOOM, open_delay_s=delays_s[0], close_delay_s=delays_s[1], top_speed_m_s=1.6)
    valves = SimulatedValves(8, *delays_s)
    drive = SprayedDrive([disc(1.5, 0.14, 0.025)], settings, valves, length_m=2, speed_m_s=1.5)
    start_m, _, end_m, _ = shapely.total_bounds(drive.run().wet)
    assert (start_m, end_m) == pytest.approx((1.455, 1.545), abs=0.02)


def test_only_weeds_are_sprayed_and_each_miss_has_its_reason():
    plants = [
        disc(1.0, 0.2),
        disc(1.0, -0.2, role="crop"),
        disc(1.3, 0.2, role="unknown"),
        disc(1.3, -0.2, role="suspected"),
        disc(1.6, 0.175, 0.01),
        disc(1.6, 0.1, role="crop"),
        disc(1.6, 0.46),
        disc(1.9, 0.2, label="Cleavers"),
        disc(1.9, -0.2, 0.005),
        disc(2.2, -0.2, 0.08),
    ]
    chosen = {"spray_species": "fat hen", "min_weed_size_m": 0.017, "max_weed_size_m": 0.1}
    drive = SprayedDrive(plants, replace(BOOM, **chosen), length_m=2.6, speed_m_s=2).run()
    assert drive.wet_shares() == [1] + [0] * 9
    assert drive.outcomes() == {
        0: spray_report.SPRAYED,
        4: spray_report.NEAR_CROP,
        6: spray_report.NOT_REACHED,
        **dict.fromkeys((7, 8, 9), spray_report.NOT_CHOSEN),
    }


def test_crop_within_a_mat_stays_dry_with_its_buffer():
    plants = [disc(1.5, 0, role="crop"), mat(1, 2, 0.3)]
    drive = SprayedDrive(plants, length_m=2.4, speed_m_s=2).run()
    assert drive.wet_shares()[1] > 0.9
    assert shapely.distance(shapely.Point(1.5, 0), drive.wet).min() > 0.03 + 0.015


@pytest.mark.parametrize(("role", "share"), [("crop", 0), ("unknown", 0), ("weed", 1)])
def test_vegetation_that_is_no_detection_is_spared_too(role, share):
    drive = SprayedDrive([disc(1.2, 0.03)], length_m=1.6, speed_m_s=2)
    cells, see = np.zeros((72, 128), np.uint16), drive.sprayer.see
    cells[:, 62:66] = 1  # a row along the middle of each frame
    cover = CoverGrid([("soil", "soil"), ("plant", role)], cells)
    drive.sprayer.see = lambda n, g, scene, p: see(n, g, scene._replace(cover=cover), p)
    assert drive.run().wet_shares() == [share]


def test_a_plant_that_turns_out_to_be_crop_is_spared():
    drive = SprayedDrive([disc(1.2, 0)], length_m=1.6).run(until_s=0.7)
    drive.plants[0] = drive.plants[0]._replace(role="crop")
    assert drive.run().wet_shares() == [0]


def overlooking(drive, plant, from_s):
    """From then on, the detector misses that plant."""
    look = drive.look

    def look_past(stamp_ns, time_s):
        scene, polygons = look(stamp_ns, time_s)
        is_lost = (scene.detections.ids == plant) & (time_s >= from_s)
        return scene, [[] if lost else own for lost, own in zip(is_lost, polygons, strict=True)]

    drive.look = look_past
    return drive


def test_a_weed_that_later_frames_miss_is_sprayed():
    drive = overlooking(SprayedDrive([disc(1.2, 0.14)], **EXACT), 0, from_s=0.5)
    assert drive.run().wet_shares() == [1]
    assert drive.outcomes() == {0: spray_report.SPRAYED}


@pytest.mark.parametrize("role", ["crop", "unknown"])
def test_a_plant_that_later_frames_take_for_part_of_a_weed_stays_dry(role):
    drive = SprayedDrive([disc(1.2, 0, role=role), mat(1, 1.4, 0.2)], length_m=1.6)
    assert overlooking(drive, 0, from_s=0.5).run().wet_shares()[0] == 0


def test_crop_that_fades_to_doubtful_vegetation_and_then_vanishes_stays_dry():
    plants = [disc(1.2, 0, role="crop"), mat(1, 1.4, 0.2)]
    drive = overlooking(SprayedDrive(plants, **EXACT), 0, from_s=0.5).run(until_s=0.5)
    see, cover = drive.sprayer.see, CoverGrid([("plant", "unknown")], np.zeros((9, 16), np.uint16))
    drive.sprayer.see = lambda n, g, scene, p: see(n, g, scene._replace(cover=cover), p)
    drive.run(until_s=0.58).sprayer.see = see
    assert drive.run().wet_shares()[0] == 0
    assert drive.wet_shares()[1] > 0.5


def test_the_first_weed_is_sprayed_a_tenth_of_a_second_after_the_odometry_starts():
    assert SprayedDrive([disc(0.39, 0.14, 0.02)], length_m=1, speed_m_s=2).run().wet_shares() == [1]


def test_what_two_cameras_see_is_reported_once_and_spared_if_either_says_crop():
    drive = SprayedDrive([disc(1.2, 0.14), disc(1.2, -0.2, role="crop")], **EXACT)
    see = drive.sprayer.see

    def see_twice(name, ground, scene, polygons):
        see(name, ground, scene, polygons)
        names = [each._replace(role="weed") for each in scene.detections.names]
        scene = scene._replace(detections=replace(scene.detections, names=names))
        see("other", ground, scene, [[p + 4 for p in own] for own in polygons])

    drive.sprayer.see = see_twice
    assert drive.run().wet_shares() == [1, 0]
    outcomes = sorted(weed.outcome for each in drive.reports for weed in each.weeds)
    assert outcomes == [spray_report.SPRAYED, spray_report.NEAR_CROP]


def test_a_nozzle_that_only_grazes_a_margin_stays_shut():
    way = {"speed_m_s": 0.3, "curve_deg_m": 15, "length_m": 2, "fps": 10}
    flowing = SprayedDrive(seed=2, plants_per_m2=40, **way).run().valves.flowing
    assert min(0.3 * (end - start) / 1e9 for spans in flowing for start, end in spans) >= 0.01


def test_a_second_pass_sprays_again():
    drive = SprayedDrive([disc(1.0, 0.14)], length_m=2, speed_m_s=2, rows=2, row_spacing_m=0).run()
    outcomes = [weed.outcome for each in drive.reports for weed in each.weeds]
    assert outcomes == [spray_report.SPRAYED] * 2
    assert shapely.contains_xy(drive.wet, 1.0, 0.14).sum() == 2
    assert shapely.distance(shapely.Point(1.0, 0.14), drive.wet).max() < 0.06


def test_staggered_nozzles_each_keep_their_own_time():
    boom = {
        "nozzles_left_m": "-0.1, 0.1",
        "nozzles_forward_m": "-0.1, -0.3",
        "nozzle_widths_m": "0.2",
    }
    plants = [disc(1.2, -0.1), disc(1.4, 0.1)]
    drive = SprayedDrive(plants, replace(BOOM, **boom), length_m=2, speed_m_s=2).run()
    assert drive.wet_shares() == [1, 1]
    assert shapely.area(drive.wet).sum() == pytest.approx(2 * 0.2 * 0.1, rel=0.15)


def test_the_reports_say_where_liquid_went_and_how_much():
    plants = [disc(1.2, -0.2), disc(1.5, 0.1, 0.06)]
    drive = SprayedDrive(plants, length_m=2.4, speed_m_s=2, exact_poses=True).run()
    patches = shapely.polygons(as_pairs(np.vstack([each.patches for each in drive.reports])))
    reported, wet = shapely.union_all(patches), shapely.union_all(drive.wet)
    assert reported.symmetric_difference(wet).area < 0.01 * wet.area
    open_s = sum(end - start for spans in drive.valves.flowing for start, end in spans) / 1e9
    assert sum(each.open_s for each in drive.reports) == pytest.approx(open_s)
    assert 8 * 0.8 < sum(each.blanket_s for each in drive.reports) < 8 * 1.2


def test_a_dry_run_decides_the_same_and_opens_no_valve():
    drive = SprayedDrive([disc(1.2, 0)], replace(BOOM, dry_run=True), length_m=1.6, speed_m_s=2)
    assert not any(drive.run().valves.switched_on)
    assert drive.outcomes() == {0: spray_report.SPRAYED}
    assert all(each.is_dry_run for each in drive.reports)


def test_a_tile_models_weedy_tiles_are_sprayed_whole():
    tiles = [mat(1, 1.3, 0.2), mat(1.3, 1.6, 0.2)._replace(label="Negative", role="unknown")]
    drive = SprayedDrive(tiles, length_m=2, speed_m_s=2, exact_poses=True)
    drive.looks["are_tiles"] = True
    assert drive.run().wet_shares() == pytest.approx([1, 0.07], abs=0.03)
