import csv
import io
from contextlib import ExitStack

import httpx
import pytest
import shapely.geometry
from sqlalchemy.exc import OperationalError

from tests.station.web.farm import FAT_HEN, ORIGIN, at, begin, block
from tests.support.browser import serving
from tests.support.surveys import lopsided_field
from weed_core.telemetry.records import Alert, Total
from weed_station.web import tables
from weed_station.web.downloads import MAX_DOWNLOADS

FORMULA = '=1+"<b>ä</b>",\n%s'


def rows_of(client, name, **period):
    text = client.get(f"/download/{name}.csv", params=period).content.decode()
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_tables_keep_names_as_text_and_missing_values_empty(farm, client):
    farm.database.add_robot(FORMULA)
    records = [*begin(1, kinds={1: (FORMULA, "weed")}), Total(1, 1, 4), block(1, 0, 0, {})]
    records += [Alert(1, 0, 1, 2, 0, 0.5, None), farm.status(temperature_c=-3.5)]
    farm.hear(*records, robot=FORMULA)
    safe = "'" + FORMULA
    assert rows_of(client, "totals") == [
        {"label": safe, "role": "weed", "unit": "plants", "total": "4"}
    ]
    (alert,) = rows_of(client, "alerts")
    assert (alert["robot"], alert["label"], alert["latitude"]) == (safe, safe, "")
    reading = {"robot": safe, "sensor": "temperature_c", "value": "-3.500"}
    assert rows_of(client, "readings", run=1) == [reading | {"time_utc": "2026-05-28T20:26:40Z"}]
    assert rows_of(client, "readings", to_s=1) == rows_of(client, "plants") == []
    (cell,) = client.get("/download/cells.geojson").json()["features"]
    assert cell["properties"]["robot"] == FORMULA


def test_imported_plants(farm, client):
    run = farm.take(lopsided_field())
    farm.take(lopsided_field(origin=None, start_s=9000))
    plants = rows_of(client, "plants", run=run)
    assert len(plants) == 55 and len(rows_of(client, "plants")) == 110
    (ragweed,) = (plant for plant in plants if plant["role"] == "suspected")
    position = float(ragweed["latitude"]), float(ragweed["longitude"])
    assert position == pytest.approx(at(1.5, 7.5), abs=1e-7)


def test_cells_of_an_older_run_give_way(farm, client):
    farm.hear(*begin(1), *(block(1, c, -1, {FAT_HEN: 64}, side=2) for c in (-1, 0)))
    farm.now_s += 10
    newer = block(2, 0, 0, {FAT_HEN: [[128, 0], [0, 0]]}, side=2, seen=[[64, 0], [64, 64]])
    farm.hear(*begin(2, at(1, -17)), newer)
    features = client.get("/download/cells.geojson").json()["features"]
    found = [(cell["properties"]["run"], cell["properties"]["plants_per_m2"]) for cell in features]
    assert sorted(found) == [(1, 1)] * 5 + [(2, 0), (2, 0), (2, 2)]
    outline = shapely.geometry.shape(features[0]["geometry"])
    assert outline.exterior.is_ccw and outline.contains(shapely.Point(at(5, -13)[::-1]))
    assert not outline.contains(shapely.Point(ORIGIN[::-1]))


def test_unfinished_downloads_are_limited_and_let_go(small_farm, monkeypatch):
    def endless(*_):
        while True:
            yield "row\r\n" * 10_000

    monkeypatch.setattr(tables, "plants_csv", endless)
    plain = {"Accept-Encoding": "identity"}
    with (
        serving(small_farm.app()) as url,
        httpx.Client(base_url=url, headers=plain, trust_env=False) as client,
    ):
        with ExitStack() as stack:
            for _ in range(MAX_DOWNLOADS):
                stack.enter_context(client.stream("GET", "download/plants.csv"))
            assert client.get("download/totals.csv").status_code == 429
        while client.get("download/totals.csv").status_code != 200:
            pass
    assert small_farm.engine.pool.checkedout() == 0


def test_a_download_that_fails_does_not_look_whole(small_farm, monkeypatch):
    def failing(*_):
        yield "row\r\n"
        raise OperationalError("", None, Exception())

    monkeypatch.setattr(tables, "plants_csv", failing)
    with serving(small_farm.app()) as url, pytest.raises(httpx.RemoteProtocolError):
        httpx.get(f"{url}download/plants.csv", trust_env=False, timeout=60)


def test_a_download_is_named_for_its_period(farm, client):
    def name(file, **period):
        return client.get(f"/download/{file}", params=period).headers["Content-Disposition"][22:-1]

    farm.hear(*begin(7))
    auckland = {"from_s": 20_600 * 86400 - 13 * 3600, "utc_offset_s": 13 * 3600}
    for days, text in ((1, "2026-05-27"), (7, "2026-05-27-to-2026-06-02")):
        to_s = auckland["from_s"] + days * 86400
        assert name("totals.csv", to_s=to_s, **auckland) == f"weedscout-totals-{text}.csv"
    assert name("alerts.csv", run=7) == "weedscout-alerts-2026-05-28-Ant-run-7.csv"
    assert name("cells.geojson", label='a"\r\nb') == "weedscout-cells-weed-a-b-all-time.geojson"
