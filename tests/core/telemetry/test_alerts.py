"""Every watch-listed plant reaches the station with its place."""

import cmath

import pytest

from tests.support.link import PLANE, WATCHED, World
from weed_core.geometry.odometry import JUMP_M
from weed_core.geometry.plane import LocalPlane
from weed_core.inference.decision_policy import Prediction
from weed_sim.earth import FieldSite
from weed_station import schema


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def run(world):
    return world.add_robot().begin_run()


def alerts(world, plane=PLANE):
    """Each one's place, count and radius."""
    return [
        (a.latitude and plane.position(a.latitude, a.longitude), a._mapping["count"], a.radius_m)
        for a in world.rows(schema.alerts)
    ]


def test_after_an_outage_the_extent_comes_first_and_then_every_place(world, run):
    places, world.air.is_down = [complex(60 * number, 5) for number in range(30)], True
    for place in places:
        run.write([run.plant(WATCHED, place)])
        world.run_for(2)
    world.air.is_down = False
    world.run_for(200, until=lambda: world.deliveries)
    *exact, (middle, count, radius_m) = sorted(alerts(world), key=lambda alert: alert[2] or 0)
    assert count == len(places) - len(exact) > 1
    assert all(abs(place - middle) <= radius_m < 900 for place in places[len(exact) :])

    world.run_for(120)
    assert alerts(world) == [(pytest.approx(place, abs=0.1), 1, None) for place in places]


def test_a_lost_outbox_overstates_no_alert(world, run):
    (robot,) = world.robots
    for place in (0j, 1j, 2j, 20j):
        run.write([run.plant(WATCHED, place)])
        world.run_for(10)
    robot.kill()
    (robot.folder / "outbox.db").unlink()
    robot.start()
    world.run_for(20)
    assert [count for _, count, _ in alerts(world)] == [3, 1]


def test_plants_from_before_the_heading_was_known_get_their_places(world, run):
    site, plants = FieldSite(52, 5, 130), [0.9 + 0.5j, 4.5 - 0.5j]
    driver = run.driven(plants, site, world.now_s)
    driver.names = dict.fromkeys(plants, Prediction(WATCHED, "suspected", 0.6))
    driver.fix_sigma_m, plane = 1.0, LocalPlane(52, 5)
    truth = [plane.position(*site.degrees(plant.real, plant.imag)) for plant in plants]
    driver.drive(5.5)
    world.run_for(10)
    assert "earth" not in (run.folder / "survey.jsonl").read_text()
    assert [place for place, _, _ in alerts(world, plane)] == pytest.approx(truth, abs=2)
    driver.drive(25)
    driver.mapper.close()
    world.run_for(10)
    assert [place for place, _, _ in alerts(world, plane)] == pytest.approx(truth, abs=0.3)


@pytest.mark.parametrize("jump_m", [0, JUMP_M])
def test_a_tile_is_placed_by_later_ones_unless_the_odometry_jumped(world, run, jump_m):
    def tile(label, x_m, left_m, travel_m, is_placed=True):
        place = complex(x_m, left_m) * cmath.rect(1, 2) if is_placed else None
        where = {"pose": [x_m, 0, 0, travel_m], "corners": [[0, left_m]] * 4}
        return run.plant(label, place) | {"type": "tile"} | where

    run.write([tile(WATCHED, 0, 0.5, 0, is_placed=False)])
    run.write([tile("Grass", 4, left_m, 4 + jump_m) for left_m in (0, 0.1, 0.5)])
    world.run_for(10)
    expected = None if jump_m else pytest.approx(0.5j * cmath.rect(1, 2), abs=0.1)
    assert alerts(world) == [(expected, 1, None)]


def test_a_plant_that_was_counted_with_no_place_gets_the_one_it_is_given_later(world, run):
    run.write([run.plant(WATCHED) | {"id": 7}])
    world.run_for(10)
    run.write([run.plant(WATCHED, 3j) | {"id": 7, "is_repeat": True}])
    world.run_for(10)
    assert alerts(world) == [(pytest.approx(3j, abs=0.1), 1, None)]
