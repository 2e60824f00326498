"""The CSV downloads."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, select

from weed_core.common.labels import as_cell
from weed_station.schema import plants, readings, robots, runs, species
from weed_station.web.overlap import repeats_in
from weed_station.web.overview import alerts_in, totals_in
from weed_station.web.period import Period, Selection
from weed_tools.export.records import DEGREE_DECIMALS

_ROWS_AT_ONCE = 5000
_EPOCH = datetime(1970, 1, 1)
_TITLES = {"time_s": "time_utc", "of_tiles": "unit"}


def utc(time_s: float) -> str:
    return (_EPOCH + timedelta(seconds=time_s)).isoformat(timespec="seconds") + "Z"


_FORMATS: dict[str, Callable[[Any], str]] = {
    "time_s": utc,
    "of_tiles": lambda of_tiles: "tiles" if of_tiles else "plants",
    **dict.fromkeys(("robot", "label", "role", "sensor"), lru_cache(1000)(as_cell)),
    **dict.fromkeys(("latitude", "longitude"), f"{{:.{DEGREE_DECIMALS}f}}".format),
    **dict.fromkeys(("x_m", "y_m", "size_m", "uncertainty_m", "score", "value"), "{:.3f}".format),
}


def totals_csv(connection: Connection, period: Period) -> Generator[str, None, None]:
    rows = [list(kind.values()) for kind in totals_in(connection, period)]
    yield from _lines(["label", "role", "of_tiles", "total"], [rows])


def alerts_csv(connection: Connection, period: Period) -> Generator[str, None, None]:
    return _csv(connection, alerts_in(period))


def readings_csv(connection: Connection, period: Period) -> Generator[str, None, None]:
    from_s, to_s = period.times_s(connection)
    is_wanted = (readings.c.time_s >= from_s) & (readings.c.time_s < to_s)
    if period.run is not None:
        is_its_robots = (
            readings.c.robot == select(runs.c.robot).where(period.holds_run).scalar_subquery()
        )
        is_wanted = (readings.c.run == period.run) | (is_wanted & is_its_robots)
    query = (
        select(readings.c.time_s, robots.c.name.label("robot"), *readings.c["sensor", "value"])
        .outerjoin_from(readings, robots, robots.c.id == readings.c.robot)
        .where(is_wanted)
        .order_by(readings.c.robot, readings.c.time_s)
    )
    return _csv(connection, query)


def plants_csv(connection: Connection, period: Period) -> Generator[str, None, None]:
    query = (
        select(
            *plants.c["run", "id", "time_s"],
            *species.c["label", "role"],
            *plants.c["score", "latitude", "longitude", "x_m", "y_m", "size_m", "uncertainty_m"],
        )
        .join_from(
            plants, species, (species.c.run == plants.c.run) & (species.c.kind == plants.c.kind)
        )
        .where(plants.c.run.in_(select(runs.c.run).where(period.holds_run)))
    )
    repeats = {
        run: set(ids.tolist()) for run, ids in repeats_in(connection, period).plant_ids.items()
    }
    return _csv(connection, query, lambda plant: plant.id not in repeats.get(plant.run, ()))


def _csv(
    connection: Connection, query: Selection, is_wanted: Callable[[Any], bool] | None = None
) -> Generator[str, None, None]:
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as found:
        parts = (list(filter(is_wanted, rows)) for rows in found.partitions())
        yield from _lines(list(found.keys()), parts)


def _lines(names: list[str], parts: Iterable[Sequence[Sequence[Any]]]) -> Iterator[str]:
    # Excel reads UTF-8 only after a byte order mark.
    yield "\ufeff" + ",".join(_TITLES.get(name, name) for name in names) + "\r\n"
    for rows in filter(None, parts):
        columns = (
            ["" if value is None else as_text(value) for value in values]
            for name, values in zip(names, zip(*rows, strict=True), strict=True)
            for as_text in [_FORMATS.get(name, str)]
        )
        yield "\r\n".join(map(",".join, zip(*columns, strict=True))) + "\r\n"
