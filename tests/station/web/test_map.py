from dataclasses import replace

import numpy as np
import pytest

from tests.station.web.farm import (
    CHARLOCK,
    FAT_HEN,
    KINDS,
    ORIGIN,
    RAGWEED,
    UNKNOWN,
    at,
    begin,
    block,
)
from tests.support import surveys
from weed_core.runs.survey import Cover
from weed_core.telemetry.records import OTHER_KIND, Grid, Run
from weed_station.web import sheets, single_plants

VIEW = {"latitude": ORIGIN[0], "longitude": ORIGIN[1], "width_m": 200, "height_m": 200}


@pytest.fixture
def cells(ask):
    def cells(column="amount", **values):
        """Of the top sheet, by their south-west corner."""
        sheet = ask("map", **VIEW | values)["sheets"][-1]
        return dict(zip(zip(sheet["x_m"], sheet["y_m"], strict=True), sheet[column], strict=True))

    return cells


def test_densities_from_mixed_resolutions(farm, cells):
    coarse = block(1, -1, -1, {FAT_HEN: 512, CHARLOCK: 256, UNKNOWN: 64, RAGWEED: 32})
    # In steps of 1 m²: half, unseen; whole, and a sliver.
    fine = block(1, 0, 0, {FAT_HEN: [[16, 0], [0, 0]]}, side=2, seen=[[32, 0], [64, 0]])
    sliver = block(1, 1, 0, {FAT_HEN: [[3] + [0] * 7] + [[0] * 8] * 7}, side=8, seen=0)
    sliver.seen[0, 0] = 1
    farm.hear(*begin(1), coarse, fine, sliver)
    assert cells() == {(-16, -16): 3, (0, 0): 0.5, (0, 8): 0, (16, 0): None}
    assert cells("cell_m") == {(-16, -16): 16, (0, 0): 8, (0, 8): 8, (16, 0): 2}
    layers = [{"label": "Charlock"}, {"role": "unknown"}, {"role": "suspected"}, {"role": "any"}]
    assert [cells(**layer)[-16, -16] for layer in layers] == [1, 0.25, 0.125, 3.375]
    assert cells(width_m=4, height_m=4, latitude=at(0, -8)[0]) == {(-16, -16): 3}


@pytest.mark.parametrize("max_blocks", [0, 10])
def test_plants_with_no_species_are_never_read_as_none(farm, cells, monkeypatch, max_blocks):
    monkeypatch.setattr(sheets, "MAX_BLOCKS", max_blocks)
    farm.hear(*begin(1), block(1, 0, 0, {FAT_HEN: 256, OTHER_KIND: 128}), block(1, 1, 0, {9: 64}))
    assert cells(label="Fat Hen") == {(0, 0): 1, (16, 0): None}
    assert cells("unsure", label="Fat Hen")[0, 0] == 0
    assert cells(label="Charlock")[0, 0] is None
    assert (cells()[0, 0], cells("unsure")[0, 0]) == (1, 128)
    assert cells(role="any") == {(0, 0): 1.5, (16, 0): 0.25}
    farm.now_s += 1
    farm.hear(Run(2, 0, False), Grid(2, ORIGIN, 16), block(2, 0, 0, {OTHER_KIND: 5}))
    assert cells() == {(0, 0): None}


def test_a_wide_view_merges_cells_within_its_budget(farm, cells, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BLOCKS", 4)
    monkeypatch.setattr(sheets, "MAX_SQUARES", 20)
    places = [(column, row) for column in range(-4, 4) for row in range(4)]
    farm.hear(*begin(1), *(block(1, c, r, {FAT_HEN: 64 * (c < 0)}, side=2) for c, r in places))
    assert cells() == {(-64, 0): 1, (0, 0): 0}
    assert set(cells("cell_m", width_m=40, height_m=40).values()) == {16}
    assert set(cells("cell_m", width_m=10, height_m=10).values()) == {8}


def test_runs_lie_over_each_other_and_tiles_stay_apart(farm, ask, cells):
    for run, count in ((7, 256), (3, 512)):
        farm.now_s += 10
        farm.hear(*begin(run), block(run, 0, 0, {FAT_HEN: count}))
    farm.hear(*begin(5, of_tiles=True), block(5, 0, 0, {FAT_HEN: 10}, seen=40))
    assert [sheet["amount"] for sheet in ask("map", **VIEW)["sheets"]] == [[1], [2]]
    assert cells(run=7) == {(0, 0): 1}
    assert cells(of_tiles=True) == {(0, 0): 0.25}
    assert sorted(place["of_tiles"] for place in ask("overview")["places"]) == [False, True]


def test_fields_far_apart_are_places_of_their_own(farm, ask):
    farm.hear(*begin(1), block(1, 0, 0, {}), block(1, 900, 0, {}))
    farm.hear(*begin(2, at(16, 0)), block(2, 0, 0, {}))
    farm.now_s += 10
    farm.hear(*begin(3, surveys.ARGENTINA[::-1]), block(3, 0, 0, {}), *begin(4, origin=None))
    overview = ask("overview")
    newest, *others = overview["places"]
    assert newest["latitude"] == pytest.approx(surveys.ARGENTINA[1], abs=1e-3)
    assert sorted(round(place["width_m"]) for place in others) == [16, 64]
    assert [run["run"] for run in overview["unmapped"]] == ["4"]


@pytest.mark.parametrize("origin", [surveys.GERMANY, surveys.ANTIMERIDIAN])
def test_an_imported_run_shows_single_plants_up_close(farm, ask, monkeypatch, origin):
    farm.take(surveys.lopsided_field(origin))
    (place,) = ask("overview")["places"]
    (sheet,) = ask("map", **place)["sheets"]
    assert sum(sheet["count"]) == pytest.approx(40)
    assert [plant[2] for plant in sheet["plants"]] == ["Fat Hen"] * 40
    dense = [x for x, amount in zip(sheet["x_m"], sheet["amount"], strict=True) if amount]
    assert all(min(dense) <= plant[0] <= max(dense) + 1 for plant in sheet["plants"])
    assert ask("map", **place | {"width_m": 500})["sheets"][0]["plants"] is None
    monkeypatch.setattr(sheets, "MAX_PLANTS", single_plants.MAX_PLANTS // 200)
    assert ask("map", **place)["sheets"][0]["plants"] is None


@pytest.mark.parametrize("max_blocks", [0, 10])
def test_ground_with_unidentified_plants_is_never_clean(farm, cells, monkeypatch, max_blocks):
    monkeypatch.setattr(sheets, "MAX_BLOCKS", max_blocks)
    kinds = KINDS | {6: ("weed", "weed"), 7: ("Negative", "unknown")}
    found = [{UNKNOWN: 9}, {RAGWEED: 1}, {6: 256}, {7: 5}, {}]
    farm.hear(*begin(1, kinds=kinds), *(block(1, n, 0, each) for n, each in enumerate(found)))
    assert list(cells().values()) == [None, None, 1, 0, 0]
    assert list(cells(label="Fat Hen").values()) == [None, 0, None, 0, 0]
    assert list(cells(role="unknown").values())[1:3] == [0, 0]


def test_an_imported_mat_with_no_counted_plant_is_not_clean(farm, ask):
    x, y = np.mgrid[0.125:6:0.25, 0.125:3:0.25].reshape(2, -1)
    names = np.where((x < 3)[:, None], surveys.FAT_HEN, ("soil", "soil")).astype(object).T
    stamps = np.full(len(x), surveys.START_STAMP)
    cover = Cover(*names, np.full(len(x), 1 / 16), surveys.degrees(np.c_[x, y]), stamps, 0 * x)
    farm.take(replace(surveys.survey(surveys.rows(3, 6)), cover=cover))
    overview = ask("overview")
    (sheet,) = ask("map", **overview["places"][0])["sheets"]
    assert sum(sheet["leaves_m2"]) == pytest.approx(9, abs=1)
    assert set(zip(sheet["amount"], map(bool, sheet["leaves_m2"]), strict=True)) == {
        (None, True),
        (0, False),
    }
    assert overview["totals"] == overview["incomplete"] == []
