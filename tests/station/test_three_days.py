"""Two robots over three days: the real mapper, sender, receiver and page, under a virtual clock."""

import csv
import io
import shutil
from collections import Counter
from datetime import datetime

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.support import drives
from tests.support.link import WATCHED, World
from weed_core.geometry.plane import LocalPlane
from weed_core.inference.decision_policy import Prediction
from weed_core.runs.reading import read_survey
from weed_sim.earth import FieldSite
from weed_station.importing.detail import read_detail
from weed_station.importing.replacing import import_run
from weed_station.web.app import create_app
from weed_tools.export.merging import merge

DAY_S, FIRST_MIDNIGHT_S = 86400, 20_600 * 86400
SITES = [FieldSite(52.1 + 0.011 * number, 5.6, 25 * number) for number in range(4)]
WATCHED_AT = np.array([4.1 + 0.1j, 11.1 + 2.1j])


class Drive:
    """Up one row of 14 m, and down the next."""

    def __init__(self, world, robot, day, site, spacing_m):
        self.day, self.robot, self.site, self._world = day, robot, site, world
        row = drives.scatter(12, 0.45, spacing_m, start_m=3)
        weeds = np.array([p for p in [*row, *(row + 2j)] if abs(p - WATCHED_AT).min() > 0.15])
        self.truth = Counter({"Fat_Hen": len(weeds), WATCHED: len(WATCHED_AT)})
        robot.temperature_c = 10.0 + day
        self.run = robot.begin_run(f"day{day}")
        self._driver = self.run.driven([*weeds, *WATCHED_AT], site, world.now_s)
        self._driver.names = dict.fromkeys(WATCHED_AT.tolist(), Prediction(WATCHED, "weed", 0.9))
        self._moves = [("drive", 1)] * 14 + [("turn", 90), ("drive", 2), ("turn", 90)]
        self._moves += [("drive", 1)] * 14
        self.started_s, robot.drive = world.now_s, self

    def drive_a_second(self):
        driver = self._driver
        if driver.stamp_ns / 1e9 <= self._world.now_s:
            move, amount = self._moves.pop(0)
            getattr(driver, move)(amount)
            driver.mapper.log.reading(driver.stamp_ns, "temperature", self.robot.temperature_c)
        if not self._moves:
            driver.mapper.close()
            self.robot.drive = None


class Page:
    def __init__(self, client, **period):
        self._client, self._period = client, period

    def ask(self, name, **values):
        return self._client.get(f"/api/{name}", params=self._period | values).json()

    def download(self, name, **values):
        return self._client.get(f"/download/{name}", params=self._period | values)

    def rows(self, name):
        return list(csv.DictReader(io.StringIO(self.download(name).content.decode("utf-8-sig"))))

    def totals(self):
        shown = {kind["label"]: kind["total"] for kind in self.ask("overview")["totals"]}
        assert {row["label"]: int(row["total"]) for row in self.rows("totals.csv")} == shown
        return shown

    def weeds_in_cells(self):
        cells = self.download("cells.geojson").json()["features"]
        return sum(cell["properties"]["plants"] for cell in cells)

    def gaps(self):
        return " ".join(gap for run in self.ask("overview")["incomplete"] for gap in run["gaps"])


def check_day(page, of_the_day, day):
    truth, overview = sum((drive.truth for drive in of_the_day), Counter()), page.ask("overview")
    assert page.totals() == truth
    assert (overview["run_count"], page.gaps()) == (len(of_the_day), "")
    sheets = [sheet for place in overview["places"] for sheet in page.ask("map", **place)["sheets"]]
    assert sum(sum(sheet["count"]) for sheet in sheets) == pytest.approx(truth.total())
    assert page.weeds_in_cells() == pytest.approx(truth.total())

    downloaded = page.rows("alerts.csv")
    assert len(overview["alerts"]) == len(downloaded) == truth[WATCHED]
    for drive in of_the_day:
        its = [row for row in downloaded if row["robot"] == drive.robot.name]
        for plant in WATCHED_AT:
            plane = LocalPlane(*drive.site.degrees(plant.real, plant.imag))
            places = [(float(row["latitude"]), float(row["longitude"])) for row in its]
            assert min(abs(plane.position(*place)) for place in places) < 0.3
        for row in its:
            time_s = datetime.fromisoformat(row["time_utc"][:-1] + "+00:00").timestamp()
            assert 0 <= time_s - drive.started_s < 45
    assert {
        float(row["value"]) for row in page.rows("readings.csv") if row["sensor"] == "temperature_c"
    } == {10 + day}
    for robot in (1, 2):
        lines = page.ask("plots", robot=robot)["lines"]["temperature_c"]
        assert {point[2] for line in lines for point in line} == {10 + day}


@pytest.mark.slow
def test_each_day_agrees_with_itself_and_with_the_truth(tmp_path):
    world = World(tmp_path, start_s=FIRST_MIDNIGHT_S + 9 * 3600)
    north, south = world.add_robot("north"), world.add_robot("south")
    app = create_app(world.engine, password=None, receiver_fault=str, clock_s=lambda: world.now_s)
    client = TestClient(app, base_url="http://localhost")
    midnights_s = FIRST_MIDNIGHT_S + DAY_S * np.arange(4)
    days = [Page(client, from_s=start_s, to_s=start_s + DAY_S) for start_s in midnights_s[:3]]

    def load(folder):
        return import_run(world.engine, read_detail(folder), None, world.now_s)

    def morning(day):
        world.now_s = float(midnights_s[day] + 9 * 3600)
        world.booted_s = world.now_s - 30
        for robot in world.robots:
            robot.run, robot.temperature_c = None, 10.0 + day
            robot.start()

    # The station is lost in mid-drive, and both are switched off with their maps unsent.
    done = [Drive(world, north, 0, SITES[0], 0.3), Drive(world, south, 0, SITES[1], 0.25)]
    world.run_for(30)
    world.air.is_down = True
    world.run_for(20)
    north.shut_down()
    south.kill()
    assert len(days[0].ask("overview")["incomplete"]) == 2

    morning(1)
    done += [Drive(world, north, 1, SITES[2], 0.2), Drive(world, south, 1, SITES[3], 0.35)]
    world.run_for(12)
    early_copy = shutil.copytree(done[2].run.folder, tmp_path / "early")
    world.run_for(60)
    world.air.is_down = False
    world.run_for(420)
    assert "ends before" in load(early_copy)[-1]
    assert days[1].totals() == done[2].truth + done[3].truth
    assert days[1].weeds_in_cells() == (done[2].truth + done[3].truth).total()
    assert "copy is incomplete" in days[1].gaps()
    load(done[2].run.folder)
    for robot in world.robots:
        robot.shut_down()

    # The first field has more weeds now, and the other robot stays at home.
    morning(2)
    done.append(Drive(world, south, 2, SITES[0], 0.2))
    world.run_for(240)
    truth = sum((drive.truth for drive in done[1:]), Counter())
    for is_imported in (False, True):
        for day, page in enumerate(days):
            check_day(page, [drive for drive in done if drive.day == day], day)
        assert Page(client).totals() == truth
        assert Page(client).weeds_in_cells() == pytest.approx(truth.total())
        for drive in done:
            lines = Page(client, run=drive.run.id).ask("plots", robot=1 + (drive.robot is south))
            assert lines["to_s"] - lines["from_s"] <= 120
            is_imported or load(drive.run.folder)
    assert Counter(row["label"] for row in Page(client).rows("plants.csv")) == truth
    field = merge([read_survey(drive.run.folder) for drive in done])
    assert Counter(field.plants.label) == truth
    assert days[2].ask("overview")["busy_robot"] == 2
