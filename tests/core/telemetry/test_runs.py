"""What the station gets from a run that the real mapper writes."""

import json

import numpy as np
import pytest

from tests.support import drives
from tests.support.link import World
from weed_core.common.run_files import SURVEY_FILE
from weed_core.geometry.plane import LocalPlane
from weed_core.telemetry.records import LEAVES, Block, Fault, Grid, Status, seen_unit
from weed_sim.earth import FieldSite
from weed_station import schema


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, settings={"region": "US915"})


@pytest.fixture
def run(world):
    return world.add_robot().begin_run()


def cells(world):
    """Each seen cell's middle in degrees, its square metres seen, and its weeds."""
    grid = world.received(Grid)[0][1]
    for block in {(b.column, b.row): b for _, b in world.received(Block)}.values():
        cell_m = grid.block_m / block.side
        for row, column in np.argwhere(block.seen):
            middle = grid.block_m * complex(block.column, block.row)
            middle += cell_m * complex(column + 0.5, row + 0.5)
            weeds = sum(counts[row, column] for counts in block.counts.values())
            seen_m2 = block.seen[row, column] * seen_unit(cell_m, False)
            yield LocalPlane(*grid.origin).degrees(middle), seen_m2, weeds


@pytest.mark.parametrize(
    "site", [FieldSite(52, 5, 30), FieldSite(-33, 179.99995, 100)], ids=["nl", "180"]
)
def test_the_map_has_the_weeds_where_they_stand_and_a_second_pass_doubles_nothing(world, run, site):
    plants = drives.scatter(14, start_m=8)
    robot = run.driven(plants, site, world.now_s)
    robot.drive(20)
    robot.turn(180)
    robot.drive(18)
    robot.mapper.close()
    world.run_for(120)

    assert world.totals(run) == robot.mapper.map_builder.counts
    assert len(plants) <= sum(world.totals(run).values()) <= 1.05 * len(plants)
    start = LocalPlane(*site.degrees(0, 0))
    way = start.position(*site.degrees(1, 0))
    along, seen_m2, weeds = np.array(
        [((start.position(*place) / way).real, *amounts) for place, *amounts in cells(world)]
    ).T
    within, without = abs(along - 11) < 2, abs(along - 11) > 4
    assert weeds[within].sum() / seen_m2[within].sum() == pytest.approx(30 / 1.28, rel=0.12)
    assert seen_m2[without].sum() > 20
    assert weeds[without].sum() == 0


def test_the_ground_that_two_cameras_share_is_sent_once(world, run):
    plants = drives.scatter(14, half_width_m=1.0, start_m=8) + 0.55j
    (run.folder / "survey.jsonl").unlink()
    robot = drives.WideRobot(plants, run.folder, FieldSite(52, 5, 30))
    robot.drive(20)
    robot.mapper.close()
    world.run_for(120)
    _, seen_m2, weeds = zip(*cells(world), strict=True)
    assert sum(weeds) == sum(world.totals(run).values()) == len(plants)
    assert sum(seen_m2) == pytest.approx(20 * 1.8 * drives.SWATH_M, rel=0.05)


def test_without_gnss_there_are_totals_and_no_map(world, run):
    robot = run.driven(drives.scatter(3), None, world.now_s)
    robot.drive(4)
    robot.mapper.close()
    world.run_for(30)
    assert world.totals(run) == {("Fat_Hen", "weed"): 60}
    assert not world.received(Block)


def test_tiles_give_shares_of_the_ground(world, run):
    kinds = [("Lantana", "weed"), *[("Negative", "unknown")] * 2, ("Grass", "crop")]
    run.write([run.plant(label, 0j, role) | {"type": "tile"} for label, role in kinds])
    world.run_for(30)
    block = world.received(Block)[-1][1]
    assert world.rows(schema.runs)[0].of_tiles
    assert (block.seen.sum(), [counts.sum() for counts in block.counts.values()]) == (4, [1, 2])


def test_damaged_and_unfinished_lines_cost_only_themselves(world, run):
    line = json.dumps(run.plant("Fat_hen")).encode() + b"\n"
    with (run.folder / SURVEY_FILE).open("ab", buffering=0) as file:
        file.write(b'\0\0\xff\n{"type": "plant"}\n[1]\n')
        file.write(b'{"type": "plant", "label": null, "role": "weed"}\n' + line[:20])
        world.run_for(10)
        file.write(line[20:])
        world.run_for(10)
    assert world.totals(run) == run.totals


def test_a_folder_that_another_run_has_taken_over_is_not_read_on(world, run):
    run.write([run.plant("Fat_hen")])
    world.run_for(10)
    run.folder.rename(run.folder.with_name("moved"))
    other = type(run)(run.folder, "other")
    other.write([other.plant("Chickweed") for _ in range(9)])
    world.run_for(30)
    assert world.received(Status)[-1][1].faults == Fault.NOT_COUNTING
    assert world.totals(run) == run.totals


def test_a_run_whose_disk_is_away_holds_up_no_other_and_is_not_forgotten(world, run):
    (robot,) = world.robots
    run.write([run.plant("Fat_hen")])
    (journal := run.folder / SURVEY_FILE).rename(away := run.folder / "away")
    journal.mkdir()
    later = robot.begin_run("later")
    later.write([later.plant("Cleavers")])
    world.run_for(10)
    assert (world.totals(run), world.totals(later)) == ({}, later.totals)
    journal.rmdir()
    away.rename(journal)
    world.run_for(10)
    assert world.totals(run) == run.totals


def test_a_mat_of_weeds_is_on_the_map_without_being_counted(world, run):
    view = run.view(20 + 20j, np.pi / 2) | {"pose": [5, 0, 0, 5]}
    pieces = [[1.5, -2.5, 600, 0], [0, 0, 100, 0], [0, 0, 0, 600]]
    cover = {"stamp": 0, "pose": [6, 0, 0, 6], "kinds": [["Dock", "weed"], ["Maize", "crop"]]}
    run.write([view, cover | {"type": "cover", "pieces": pieces}])
    world.run_for(30)
    block = world.received(Block)[-1][1]
    assert [(row.label, row.role) for row in world.rows(schema.species)] == [(LEAVES, "weed")]
    assert (block.column, block.row, np.argwhere(block.counts[1]).tolist()) == (2, 2, [[6, 6]])
    assert world.totals(run) == {}
