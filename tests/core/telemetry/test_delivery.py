import random
import shutil
from collections import Counter

import pytest

from tests.support.link import WATCHED, WEEDS, Rows, World, counts_over_time, lags_s
from weed_core.telemetry.database import StorageError
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.packets import unseal
from weed_core.telemetry.records import Alert, Block, Fault, Status, Total
from weed_station import schema
from weed_station.cells import unpack

BAD_AIR = {"loss": 0.3, "repeats": 0.2, "corruption": 0.1}


def weeds_on_the_map(world, run):
    blocks = [unpack(row.cells, row.side) for row in world.rows(schema.blocks, run=run.id)]
    return sum(counts.sum() for block in blocks for counts in block.counts.values())


@pytest.mark.parametrize("robots", [1, 2])
def test_all_arrives_once_through_loss_an_outage_and_kills(tmp_path, robots):
    world, chance = World(tmp_path, seed=robots, **BAD_AIR), random.Random(robots)
    for number in range(robots):
        robot = world.add_robot(f"robot{number}")
        robot.drive = Rows(robot.begin_run(), row_m=60, alerts_per_h=60, seed=number)
    for turn in range(16):
        world.air.is_down = 4 <= turn < 10
        world.run_for(80 + 40 * chance.random())
        # In mid-exchange: after a packet has left, and before or after it is stored.
        sent = len(world.air.log)
        world.run_for(120, until=lambda: len(world.air.log) > sent)  # noqa: B023
        world.run_for(chance.choice([0, 0.25, 0.5, 0.75]))
        victim = chance.choice(world.robots) if turn % 2 else None
        victim.kill() if victim else world.kill_station()
        world.run_for(20 * chance.random())
        victim.start() if victim else world.start_station()
    drives = [robot.drive for robot in world.robots]
    for robot in world.robots:
        robot.drive = None
    world.run_for(3600)
    world.air.loss = world.air.corruption = 0
    world.run_for(120)

    for number, (robot, drive) in enumerate(zip(world.robots, drives, strict=True), 1):
        assert world.totals(robot.run) == robot.run.totals
        assert weeds_on_the_map(world, robot.run) == robot.run.totals.total()
        alerts = world.rows(schema.alerts, run=robot.run.id)
        assert sum(row._mapping["count"] for row in alerts) == len(drive.alert_seconds) > 20
        numbers = sorted(row.number for row in world.rows(schema.statuses, robot=number))
        assert numbers[: robot.statuses - 1] == list(range(1, robot.statuses))
        assert len(numbers) <= robot.statuses
        sent = [each.payload for each in world.air.log if each.sender == robot.name]
        counters = [unseal({"": robot.key}, packet)[1].counter for packet in sent]
        assert counters == sorted(set(counters))
    assert all(world.busiest_hour_s(name) <= 36 for name in {e.sender for e in world.air.log})


@pytest.mark.parametrize(("factor", "totals_s", "alerts_s"), [(7, 300, 60), (10, 600, 120)])
def test_a_drive_keeps_the_duty_cycle_and_the_station_up_to_date(
    tmp_path, factor, totals_s, alerts_s
):
    world = World(tmp_path, settings={"spreading_factor": factor})
    robot = world.add_robot()
    rows = robot.drive = Rows(robot.begin_run())
    world.run_for(4500)
    robot.drive = None
    world.run_for(1800)
    assert 25 < world.busiest_hour_s("robot") <= 36
    totals = counts_over_time(world.received(Total), lambda total: total.kind)
    assert lags_s(totals, rows.found_s()).max() < totals_s
    alerts = counts_over_time(world.received(Alert), lambda alert: alert.number)
    assert lags_s(alerts, rows.alert_seconds).max() < alerts_s
    if factor == 7:
        assert weeds_on_the_map(world, robot.run) == robot.run.totals.total()
        assert min(row.side for row in world.rows(schema.blocks)) >= 4


def test_a_flood_of_alerts_merges_and_starves_nothing(tmp_path):
    world = World(tmp_path, settings={"spreading_factor": 10})
    robot = world.add_robot()
    rows = robot.drive = Rows(robot.begin_run(), alerts_per_h=3600)
    world.run_for(3700)
    robot.drive = None
    assert world.received(Block)
    world.run_for(1200)
    alerts = world.rows(schema.alerts)
    assert len(alerts) < 370
    assert sum(row._mapping["count"] for row in alerts) == 3700
    totals = counts_over_time(world.received(Total), lambda total: total.kind)
    assert lags_s(totals, rows.found_s()).max() < 600
    assert world.busiest_hour_s("robot") <= 36


def test_an_alert_overtakes_a_backlog_and_says_where_and_when(tmp_path):
    world = World(tmp_path)
    robot = world.add_robot()
    robot.drive = Rows(run := robot.begin_run(), alerts_per_h=0)
    world.air.is_down = True
    world.run_for(900)
    run.write([run.plant(WATCHED, 0j, "suspected")])
    world.run_for(100)
    world.air.is_down = False
    world.run_for(200, until=lambda: world.deliveries)
    assert isinstance(world.deliveries[0][1].records[0], Alert)
    (alert,) = world.rows(schema.alerts)
    assert (alert.latitude, alert.longitude, alert.score) == (52.1, 5.6, 0.93)
    assert alert.time_s == pytest.approx(900, abs=4)


def test_reboots_and_clock_jumps_free_no_airtime(tmp_path):
    world = World(tmp_path, settings={"spreading_factor": 10})
    robot = world.add_robot()
    robot.drive = Rows(robot.begin_run(), weeds_per_m2=2)
    for turn in range(240):
        world.run_for(20)
        robot.kill()
        world.kill_station()
        world.wall_offset_s += 86400 * (3 if turn % 2 else -1)
        world.booted_s = world.now_s
        world.start_station()
        robot.start()
    assert 25 < world.busiest_hour_s("robot") <= 36


def test_acknowledgements_keep_the_stations_duty_cycle(tmp_path):
    world = World(tmp_path, settings={"spreading_factor": 10})
    for number in range(12):
        world.add_robot(f"robot{number}")
        world.run_for(7)
    world.run_for(1800)
    world.kill_station()
    world.start_station()
    world.run_for(2000)
    assert 35 < world.busiest_hour_s("station") <= 36


def test_what_a_stopped_robot_kept_goes_with_its_next_start(tmp_path):
    world = World(tmp_path)
    robot = world.add_robot()
    world.air.is_down = True
    robot.drive = Rows(first := robot.begin_run("first"))
    world.run_for(200)
    robot.kill()
    world.run_for(10)  # the mapper outlives the link
    robot.drive = robot.run = None
    world.now_s += 40_000
    world.booted_s, world.air.is_down = world.now_s - 30, False
    robot.start()
    robot.drive = Rows(second := robot.begin_run("second"))
    world.run_for(30)
    robot.drive = None
    world.run_for(600)
    assert (world.totals(first), world.totals(second)) == (first.totals, second.totals)
    assert min(row.time_s for row in world.rows(schema.statuses)) == pytest.approx(0, abs=3)


@pytest.mark.parametrize("is_restored", [False, True], ids=["deleted", "restored"])
def test_a_replaced_outbox_is_not_taken_for_a_replay(tmp_path, is_restored):
    world = World(tmp_path)
    robot = world.add_robot()
    robot.kill()
    shutil.copy(robot.folder / "outbox.db", tmp_path / "copy")
    robot.start()
    robot.drive = Rows(run := robot.begin_run())
    world.run_for(300)
    robot.kill()
    (robot.folder / "outbox.db").unlink()
    if is_restored:
        shutil.copy(tmp_path / "copy", robot.folder / "outbox.db")
    robot.start()
    world.run_for(20)
    robot.drive = None
    world.run_for(300)
    assert world.totals(run) == run.totals
    assert len({sent.payload for sent in world.air.log}) == len(world.air.log)


@pytest.mark.parametrize("factor", [7, 12])
def test_many_species_with_long_names_all_arrive(tmp_path, factor):
    world = World(tmp_path, settings={"spreading_factor": factor, "frequency_mhz": 869.525})
    run = world.add_robot().begin_run()
    labels = [f"{number:02}" + "藜" * 19 for number in range(40)]
    run.write([run.view(1 + 1j, 0), *(run.plant(label, 1 + 1j) for label in labels)])
    world.run_for(
        7200,
        until=lambda: (
            world.received(Block) and world.now_s % 100 == 0 and world.totals(run) == run.totals
        ),
    )
    assert world.totals(run) == run.totals
    assert weeds_on_the_map(world, run) == 40


def test_parting_sends_the_last_totals_and_says_so(tmp_path):
    world = World(tmp_path)
    robot = world.add_robot()
    run = robot.begin_run()
    world.run_for(5)
    run.write([run.plant("Fat_hen")])
    robot.transceiver.receive = lambda _: setattr(world, "now_s", world.now_s + 0.25)
    robot.sender.part(0.6)
    robot.kill()
    world.run_for(2)
    assert world.totals(run) == Counter({("Fat_hen", "weed"): 1})
    assert world.received(Status)[-1][1].faults == Fault.STOPPED


def test_an_outbox_is_for_one_program_and_one_format(tmp_path):
    outbox = Outbox(tmp_path)
    with pytest.raises(StorageError, match="another program is using it"):
        Outbox(tmp_path)
    with outbox.transaction():
        outbox.database.execute("PRAGMA user_version = 3")
    outbox.close()
    with pytest.raises(StorageError, match="later weedscout"):
        Outbox(tmp_path)


def test_today_goes_before_what_earlier_runs_have_left(tmp_path):
    world = World(tmp_path)
    robot, world.air.is_down = world.add_robot(), True
    for number in range(40):
        robot.drive = Rows(robot.begin_run(f"old{number}"), alerts_per_h=200, seed=number)
        world.run_for(20)
    robot.drive, world.air.is_down = Rows(today := robot.begin_run("today")), False
    world.run_for(400)
    assert world.received(Status)
    assert set(world.totals(today)) >= {(label, "weed") for label in WEEDS}
    assert world.rows(schema.blocks, run=today.id)


def test_damaged_files_are_begun_anew_with_the_hour_taken_as_spent(tmp_path):
    world = World(tmp_path)
    robot = world.add_robot()
    run = robot.begin_run()
    run.write([run.plant("Fat_hen")])
    robot.kill()
    for name in ("outbox.db", "airtime.db"):
        (robot.folder / name).write_bytes(b"junk" * 2000)
    for opening in (lambda: Outbox(robot.folder), lambda: world.transceiver(robot.name)):
        with pytest.raises(StorageError, match="damaged"):
            opening()
    robot.start()
    world.run_for(4000, until=lambda: world.deliveries)
    assert world.air.log[0].start_s >= 3600
    assert world.totals(run) == run.totals
