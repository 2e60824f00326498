import stat
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.station.stored import status
from weed_core.common.errors import WeedscoutError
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
