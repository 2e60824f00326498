import math
from itertools import pairwise

from PIL import ImageColor

from tests.station.web.farm import FAT_HEN, ORIGIN, RAGWEED, at, begin, block
from tests.support.surveys import START_STAMP
from weed_core.telemetry.records import Alert, Fault, RunState, Total
from weed_station.web.overview import MAX_ALERTS
from weed_station.web.plots import MAX_POINTS

DAY_S = 86400


def test_totals_and_alerts_follow_the_period(farm, ask):
    farm.hear(*begin(1), Total(1, FAT_HEN, 10), Alert(1, 0, RAGWEED, 2, 0, 0.7, ORIGIN))
    farm.now_s += DAY_S
    farm.hear(*begin(2), Total(2, FAT_HEN, 5), *begin(3, of_tiles=True), Total(3, FAT_HEN, 7))
    farm.hear(Total(4, 1, 1), *(Alert(4, n, 1, 1, n, 0.9, None) for n in range(MAX_ALERTS + 1)))
    farm.now_s += DAY_S
    farm.hear(farm.status())

    def totals(**period):
        found = ask("overview", **period)["totals"]
        return [(kind["label"], kind["of_tiles"], kind["total"]) for kind in found]

    assert totals() == [("Fat Hen", False, 15), ("Fat Hen", True, 7), (None, None, 1)]
    assert totals(to_s=START_STAMP + 1) == [("Fat Hen", False, 10)]
    assert totals(run=2) == [("Fat Hen", False, 5)]
    assert ask("now")["latest_s"] == START_STAMP + DAY_S
    (alert,) = ask("overview", run=1)["alerts"]
    assert (alert["label"], alert["role"], alert["count"]) == ("Ragweed", "suspected", 2)
    later = ask("overview", from_s=START_STAMP + 1)
    assert later["has_more_alerts"] and len(later["alerts"]) == MAX_ALERTS
    assert later["alerts"][0]["time_s"] == START_STAMP + DAY_S


def test_plots_and_tracks_keep_their_gaps(farm, ask):
    for minute in [*range(12), 60, 61]:
        farm.now_s = START_STAMP + 60 * minute
        humidity = None if 3 < minute < 8 else 0.5
        position = at(minute, 0) if minute < 61 else None
        farm.hear(farm.status(temperature_c=20, humidity=humidity, position=position), missed=1)
    lines = ask("plots", robot=1)["lines"]
    assert [len(line) for line in lines["temperature_c"]] == [12, 2]
    assert [len(line) for line in lines["humidity"]] == [4, 4, 2]
    assert {point[2] for name in ("humidity", "missed") for point in lines[name][0]} == {0.5}
    assert lines["illuminance_lx"] == ask("plots", robot=2)["lines"]["humidity"] == []
    (track,) = ask("overview")["tracks"]
    assert [point["longitude"] for point in track["points"][:2]] == [None, at(60, 0)[1]]

    farm.now_s += 400 * DAY_S
    farm.hear(farm.status(temperature_c=-5), farm.status(temperature_c=5))
    (first,), (last,) = ask("plots", robot=1)["lines"]["temperature_c"]
    assert last[1:] == [-5, 0, 5] and abs(first[0] - START_STAMP) < 400 * DAY_S / MAX_POINTS


def test_bad_parameters_are_named(farm, client):
    farm.hear(*begin(1), block(1, 0, 0, {}))
    view = "/api/map?latitude=0&longitude=0&height_m=1"
    for path, status, words in [
        ("/api/overview?from_s=nan", 422, "from_s"),
        ("/api/overview?from_s=2&to_s=1", 422, "before"),
        (f"/api/overview?run={2**64}", 422, "run"),
        ("/api/overview?run=9", 404, "no run 9"),
        ("/api/plots?robot=Ant", 422, "robot"),
        (view, 422, "width_m"),
        (f"{view}&width_m=inf", 422, "width_m"),
        (f"{view}&width_m=nan", 422, "width_m"),
        (f"{view}&width_m=1&role=crop", 422, "role"),
        ("/download/totals.csv?run=9", 404, "no run 9"),
        ("/download/robots.csv", 404, "totals.csv"),
    ]:
        response = client.get(path)
        assert response.status_code == status and words in response.json()["detail"], path
    assert client.get(f"{view}&width_m=1e6&label=%00'").status_code == 200


def test_a_run_ends_with_its_driving_also_from_a_robot_of_version_1(farm, ask):
    farm.hear(*begin(1), *begin(2), RunState(2, 5, 9, 1))
    farm.now_s += 600
    farm.hear(Total(1, FAT_HEN, 5))
    farm.now_s += DAY_S
    farm.hear(
        Total(1, FAT_HEN, 9), block(1, 0, 0, {}), Total(2, FAT_HEN, 9), RunState(2, 90, 19, 2)
    )
    going_on = [ask("overview", from_s=START_STAMP + s)["incomplete"] for s in (90, 91, 600, 601)]
    assert list(map(len, going_on)) == [2, 1, 1, 0]


def test_a_run_that_spans_midnight_counts_on_the_day_that_it_began(farm, ask):
    midnight_s = START_STAMP + 300
    farm.hear(*begin(1))
    farm.now_s += 600
    farm.hear(Total(1, FAT_HEN, 20), RunState(1, 600, 9, 0), farm.status())
    before, after = ask("overview", to_s=midnight_s), ask("overview", from_s=midnight_s)
    assert [kind["total"] for kind in before["totals"]] == [20]
    assert (after["totals"], after["run_count"]) == ([], 0)
    assert "in which it began" in after["incomplete"][0]["gaps"][0]
    assert before["tracks"] == after["tracks"] != []
    assert ask("now")["latest_s"] < midnight_s


def test_neighbours_in_the_totals_have_unlike_colours(farm, ask):
    kinds = {kind: (f"Weed {kind}", "weed") for kind in range(1, 30)}
    farm.hear(*begin(1, kinds=kinds), *(Total(1, kind, kind) for kind in kinds))
    colours = [ImageColor.getrgb(kind["colour"]) for kind in ask("overview")["totals"]]
    assert min(math.dist(*pair) for pair in pairwise(colours)) > 120


def test_the_page_is_told_what_is_incomplete(farm, ask):
    def gaps(**period):
        return " ".join(
            gap for run in ask("overview", **period)["incomplete"] for gap in run["gaps"]
        )

    farm.hear(*begin(1), Total(1, FAT_HEN, 20), block(1, 0, 0, {FAT_HEN: 5}, revision=10))
    assert "5 of 20 plants" in gaps()
    farm.hear(RunState(1, 60, 9, 40))
    assert "25% has arrived" in gaps()
    farm.hear(block(1, 1, 0, {FAT_HEN: 15}, revision=30), farm.status())
    assert gaps().startswith("More may follow")
    farm.hear(farm.status(Fault.STOPPED))
    assert gaps() == ""
    assert "counts whole" in gaps(to_s=START_STAMP + 30)
