"""Ground counts once, and the grid says how much of it was seen."""

from dataclasses import replace

import numpy as np
import pytest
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
    degrees,
    drive,
    lopsided_field,
    rows,
    scatter,
    survey,
)
from weed_core.common.errors import WeedscoutError
from weed_tools.export.grid import DensityGrid
from weed_tools.export.merging import merge

THERE, BACK = [(0.3, 0.5), (19.7, 0.5)], [(19.7, 0.5), (0.3, 0.5)]


def counts(field):
    return {total.name: total.placed + total.unplaced for total in field.totals}


@pytest.mark.parametrize(
    ("origin", "epsg"), [(GERMANY, 32632), (ARGENTINA, 32720), (ANTIMERIDIAN, 32701)]
)
def test_a_field_is_measured_in_its_own_zone(origin, epsg):
    run = lopsided_field(origin)
    field = merge([run])
    assert field.crs.to_epsg() == epsg
    assert field.seen_m2 == pytest.approx(51, rel=0.003)
    assert counts(field) == {"Fat Hen": 40, "Maize": 12, "Ragweed (suspected)": 1, "unknown": 2}
    assert field.totals[0].per_m2 == pytest.approx(40 / 51, rel=0.003)
    assert field.to_degrees(field.plants.position) == pytest.approx(run.plants.position, abs=1e-9)


@pytest.mark.parametrize("heading_deg", [0, 1, 30, 45, 90, 200])
def test_a_swath_has_the_same_area_at_any_heading(heading_deg):
    way = np.array([np.cos(np.radians(heading_deg)), np.sin(np.radians(heading_deg))])
    field = merge([survey([[(0, 0), 19.4 * way]], origin=None)])
    assert field.seen_m2 == pytest.approx(20)
    assert DensityGrid(field).seen_m2.sum() == pytest.approx(20)


@pytest.mark.parametrize(
    ("radius_m", "jitter_m"), [(1, 0), (8, 0), (16, 0), (30, 0), (50, 0.003), (50, 0.03)]
)
def test_leaving_views_out_keeps_the_area_of_a_curved_or_shaky_drive(radius_m, jitter_m):
    views = drive([(0, 0), (min(20, 5 * radius_m), 0)])
    middles = views.corners.mean(axis=1, keepdims=True)
    turns = np.exp(1j * middles[..., 0] / radius_m)
    bent = turns * ((views.corners - middles) @ (1, 1j) - 1j * radius_m)
    corners = np.stack([bent.real, bent.imag], axis=-1)
    corners += np.random.default_rng(0).normal(0, jitter_m, middles.shape)
    every_step = shapely.convex_hull(shapely.multipoints(np.hstack([corners[1:], corners[:-1]])))
    field = merge([replace(survey(origin=None), views=views._replace(corners=corners))])
    assert field.seen_m2 == pytest.approx(shapely.union_all(every_step).area, rel=0.004)


def test_only_ground_between_views_that_follow_each_other_was_seen():
    views = drive(THERE)
    far_apart = views._make(column[[0, 65, -1]] for column in views)
    gap = far_apart._replace(follows=np.array([False, True, False]))
    assert merge([replace(survey(origin=None), views=gap)]).seen_m2 == pytest.approx(10.3 + 0.6)


def test_a_second_pass_adds_nothing():
    plants = scatter(200, 19, 1)
    twice = survey([THERE, [(0.3, 0.5), (19.0, 0.5)]], plants)
    field = merge([twice])
    assert len(twice.plants.id) == 400
    assert counts(field)["Fat Hen"] == 200
    assert field.seen_m2 == pytest.approx(20, rel=0.003)
    assert "left out: 200 plants on ground that another pass" in field.notes[0]


def test_repeats_that_the_robot_no_longer_merges_are_dropped():
    """It merges within 2.5 diagonals, which is 2.9 m here."""
    plants = [(x, 0.5, FAT_HEN) for x in np.arange(0.05, 18.2, 0.1)]
    assert counts(merge([survey([THERE, BACK], plants)]))["Fat Hen"] == len(plants)


def test_a_plant_measured_as_it_leaves_the_view_is_kept():
    run = survey([THERE], scatter(300, 20, 1))
    late = run.plants._replace(travel_m=run.plants.travel_m + 0.8)
    assert counts(merge([replace(run, plants=late)]))["Fat Hen"] == 300


def test_a_pose_error_between_runs_does_not_raise_the_density():
    plants = scatter(2000, 20, 5)
    first = survey(rows(3, 20), plants)
    off = degrees((0.2, 0.25)).tolist()
    passes = [[(x, y + 1) for x, y in ends] for ends in rows(4, 20)]
    field = merge([first, survey(passes, plants, origin=off, start_s=600)])
    assert field.totals[0].per_m2 == pytest.approx(20, rel=0.03)


def test_the_newest_visit_owns_the_ground_in_any_order_of_arguments():
    old = survey(rows(2, 20), [(5, 0.5, MAIZE), (5, 1.5, UNKNOWN)], name="z")
    new = survey([THERE], scatter(200, 20, 1), name="a", start_s=14 * 86400)
    for runs in ([old, new], [new, old]):
        field = merge(runs)
        assert counts(field) == {"Fat Hen": 200, "unknown": 1}
        assert [field.surveys[run].folder.name for run in field.plant_runs[:2]] == ["z", "a"]
        assert field.notes[0].startswith("left out: 1 plant on")


def scanned(run, when, **changes):
    return replace(run, description=run.description | {"started": when, "id": when}, **changes)


@pytest.mark.parametrize("origin", [GERMANY, None])
def test_the_last_scan_of_a_drive_stands(origin):
    places = [plant[:2] for plant in scatter(50, 20, 1)]
    untaught, taught = (
        scanned(
            survey([THERE], [(*at, kind) for at in places], origin=origin, unplaced=unplaced), when
        )
        for kind, unplaced, when in [
            (UNKNOWN, {UNKNOWN: 4, SUSPECTED_RAGWEED: 2}, "2026-06-01T10:00:00+00:00"),
            (FAT_HEN, {FAT_HEN: 5, SUSPECTED_RAGWEED: 1}, "2026-06-01T11:00:00+00:00"),
        ]
    )
    found = counts(merge([taught, untaught]))
    assert found == {"Fat Hen": 55, "Ragweed (suspected)": 2, "unknown": 0}


def test_an_old_bag_that_is_scanned_late_is_still_the_older_visit():
    old = scanned(survey([THERE]), "2026-12-01T10:00:00+00:00")
    new = survey([THERE], scatter(20, 20, 1), start_s=86400)
    assert counts(merge([old, new]))["Fat Hen"] == 20


def test_a_robot_that_stayed_on_overnight_makes_a_new_visit():
    run = survey([THERE, BACK[::-1]], [(x, 0.5, FAT_HEN) for x in np.arange(0.5, 20)])
    is_later = run.timeline[:, 1:2] > 20
    labels = np.where(run.plants.travel_m > 20, "Charlock", "Fat Hen").astype(object)
    two_days = replace(
        run,
        timeline=run.timeline + is_later * (86400, 0, 864000),
        plants=run.plants._replace(label=labels),
    )
    assert counts(merge([two_days])) == {"Charlock": 20, "unknown": 0}

    run = survey([THERE], scatter(300, 20, 1))
    going_on = replace(run, timeline=run.timeline + (run.timeline[:, 1:2] > 9) * (86400, 0, 864000))
    assert counts(merge([going_on]))["Fat Hen"] == 300


@pytest.mark.parametrize("kind", [SUSPECTED_RAGWEED, ("Ragweed", "weed")])
def test_a_watched_plant_is_never_dropped_and_counts_once(kind):
    patch = [(5 + x / 10, 0.5, kind) for x in range(10)]
    old = survey([THERE, BACK], [*patch, (15, 0.5, kind)], watch="ragweed")
    new = survey([THERE], [(x + 0.02, y, kind) for x, y, _ in patch[:3]], start_s=86400)
    field = merge([old, new])
    assert len(field.plants.id) == 11
    assert "kept: 8 watched plants" in field.notes[1]
    assert len(merge([old, survey([THERE], start_s=86400)]).plants.id) == 11


def test_a_copy_counts_once_even_if_the_run_grew_afterwards():
    plants = scatter(50, 20, 2)
    whole = survey(rows(2, 20), plants, unplaced={MAIZE: 5})
    copy = survey(rows(1, 20), plants, unplaced={MAIZE: 3}, name="copy")
    field = merge([copy, whole, whole])
    assert counts(field) == {"Fat Hen": 50, "Maize": 5, "unknown": 0}
    assert "copy is the same run as run; it counts once" in field.notes


def test_two_robots_that_start_together_both_count():
    plants = [(0.1, 0.5, FAT_HEN), (0.1, 5.5, FAT_HEN)]
    field = merge([survey([THERE], plants), survey([[(0.3, 5.5), (9, 5.5)]], plants)])
    assert counts(field)["Fat Hen"] == 2


def test_plants_with_no_position_are_counted_but_in_no_density():
    field = merge([lopsided_field(unplaced={FAT_HEN: 60})])
    assert field.totals[0][3:6] == (40, 60, pytest.approx(40 / 51, rel=0.003))
    assert "no position for 60 plants" in field.notes[0]


def test_a_run_whose_description_was_lost_is_mapped():
    assert merge([replace(survey([THERE], origin=None), description={})]).seen_m2 == pytest.approx(
        20
    )


def test_a_run_without_gnss_is_only_counted_beside_one_with_it():
    local = survey([THERE], [(5, 0.5, FAT_HEN)], origin=None, name="restart", start_s=-60)
    field = merge([local, lopsided_field()])
    assert field.totals[0][3:5] == (40, 1)
    assert field.seen_m2 == pytest.approx(51, rel=0.003)
    assert field.notes[0].startswith("restart: it is not tied to the earth")


def test_roles_that_differ_between_runs_stay_apart():
    kinds = [("Wheat", "crop"), ("Wheat", "weed"), ("Ragweed", "weed"), SUSPECTED_RAGWEED]
    field = merge([survey([THERE], scatter(4, 20, 1, kinds))])
    names = ["Ragweed (suspected)", "Ragweed", "Wheat (crop)", "Wheat (weed)", "unknown"]
    assert list(counts(field)) == names
    grid = DensityGrid(field)
    assert np.nansum(grid.amount(role="weed") * grid.seen_m2) == pytest.approx(2)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (survey([THERE], tiles=[(1, 0.5, FAT_HEN)], start_s=9), "has tiles and run has plants"),
        (lopsided_field(ARGENTINA), "more than 100 km apart"),
        (lopsided_field((GERMANY[0] + 180, 0)), "more than 100 km apart"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(other, message):
    with pytest.raises(WeedscoutError, match=message):
        merge([lopsided_field(), other])


def test_two_odometry_frames_are_never_overlaid():
    with pytest.raises(WeedscoutError, match="map each on its own"):
        merge([lopsided_field(None), lopsided_field(None, start_s=600)])


def test_tiles_give_a_share_of_the_ground_and_no_density():
    places = [(x, y) for x in np.arange(0.25, 2, 0.5) for y in (0.25, 0.75)]
    tiles = [(x, y, FAT_HEN if x < 0.5 else MAIZE) for x, y in places]
    first = survey(rows(1, 2), tiles=[(x, y, FAT_HEN) for x, y in places])
    again = survey(rows(1, 2), tiles=tiles * 3, start_s=600)
    totals = merge([first, again]).totals
    assert [total.share for total in totals] == pytest.approx([0.25, 0.75, 0])
    assert {total.per_m2 for total in totals} == {None}

    field = merge([survey(rows(1, 3), tiles=tiles * 3, origin=None)])
    for cell_m, expected in ((1, [0.5, 0, np.nan]), (0.25, [1] * 2 + [0] * 6 + [np.nan] * 4)):
        grid = DensityGrid(field, cell_m)
        np.testing.assert_allclose(grid.as_raster(grid.amount(["Fat Hen"]))[0], expected)


def test_density_is_of_the_seen_part_of_a_cell_and_unknown_on_a_sliver():
    plants = [(0.5, 0.5, FAT_HEN), (2.2, 0.5, FAT_HEN), (0.5, 1.02, FAT_HEN)]
    grid = DensityGrid(merge([survey([[(0.3, 0.55), (2.2, 0.55)]], plants, origin=None)]))
    assert grid.bounds == (0, 0, 3, 2)
    np.testing.assert_allclose(
        grid.as_raster(grid.amount()), [[np.nan] * 3, [1 / 0.95, 0, 2 / 0.95]]
    )


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-16, 16), st.integers(-16, 16)), min_size=2, unique=True),
    st.sampled_from([0.3, 0.5, 1, 7]),
)
def test_each_cell_has_the_area_that_clipping_gives(stops, cell_m):
    stops = np.array(stops[:6]) / 4
    field = merge([survey(np.stack([stops[:-1], stops[1:]], axis=1), origin=None)])
    grid = DensityGrid(field, cell_m)
    clipped = shapely.intersection(grid.boxes(), shapely.union_all(field.seen))
    assert grid.seen_m2 == pytest.approx(shapely.area(clipped), abs=1e-5)
    assert grid.seen_m2.sum() == pytest.approx(field.seen_m2, abs=1e-3)
    assert grid.cells_at(grid.middles()).tolist() == list(range(len(grid.seen_m2)))


def test_too_many_cells_are_refused():
    with pytest.raises(WeedscoutError, match="choose larger cells"):
        DensityGrid(merge([lopsided_field()]), 0.001)
