import stat
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.station.stored import status
from weed_core.common.errors import WeedscoutError
from weed_core.telemetry.records import Run, Total
from weed_station import schema
from weed_station.database import open_database, writing


def test_a_later_format_is_refused(engine, location):
    with writing(engine) as connection:
        connection.execute(schema.station.update().values(format_version=schema.FORMAT_VERSION + 1))
    with pytest.raises(WeedscoutError, match="from a later weedscout"):
        open_database(location)


def test_another_programs_tables_are_left_alone(engine, location):
    with writing(engine) as connection:
        schema.station.drop(connection)
    with pytest.raises(WeedscoutError, match="another program's table"):
        open_database(location)


def test_programs_can_make_it_at_the_same_time(location):
    with ThreadPoolExecutor() as pool:
        engines = list(pool.map(open_database, [location.replace("postgresql:", "postgres:")] * 3))
    for engine in engines:
        with engine.connect() as connection:
            assert connection.execute(schema.station.select()).all() == [(schema.FORMAT_VERSION,)]
        engine.dispose()


def test_readers_go_on_beside_a_writer(station):
    station.hear(status(1))
    with writing(station.engine) as connection:
        connection.execute(schema.statuses.delete())
        assert station.values("statuses", "number") == [1]


def test_the_file_and_its_journals_are_private_and_fully_synced(tmp_path):
    engine = open_database(tmp_path / "odd ?#%41 name.db")
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes == {".db": 0o600, ".db-wal": 0o600, ".db-shm": 0o600}
    engine.dispose()


def test_a_file_of_another_kind_is_refused_unchanged(tmp_path):
    (path := tmp_path / "notes.txt").write_text("Sow on Monday.\n" * 100)
    with pytest.raises(WeedscoutError, match="not a database"):
        open_database(path)
    assert path.read_text() == "Sow on Monday.\n" * 100


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://farm:hunter2@/weeds?host={}",
        "postgresql://farm@/weeds?host={}&password=hunter2",
        "postgresql://farm:my@hunter2@/weeds?host={}",
        "postgresql://farm:hunter2/weeds?host={}",
        "postgresql:/farm:hunter2@/weeds?host={}",
        "mysql://farm:hunter2@/weeds?host={}",
        "host={} password=hunter2",
    ],
)
def test_no_message_shows_a_password(url, tmp_path):
    with pytest.raises(WeedscoutError) as caught:
        open_database(url.format(tmp_path))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_format_1_gains_what_it_lacks_and_its_runs_end_at_their_shutdown(station, location):
    started_s = station.now_s
    station.hear(Run(1, 0, False), status(1))
    station.now_s += 300
    station.hear(status(2))
    station.now_s += 86400
    station.hear(status(3, session=5), Total(1, 1, 4), session=5)
    with writing(station.engine) as connection:
        schema.old_keys.drop(connection)
        for table, column in (("runs", "version"), ("runs", "is_short"), ("alerts", "heard_s")):
            connection.exec_driver_sql(f"ALTER TABLE {table} DROP COLUMN {column}")
        connection.execute(schema.station.update().values(format_version=1))
    open_database(location).dispose()
    assert station.rows("runs", "started_s", "length_s", "version") == [(started_s, 300, 0)]
    assert (station.rows("alerts"), station.rows("old_keys")) == ([], [])
    assert station.values("station", "format_version") == [schema.FORMAT_VERSION]
