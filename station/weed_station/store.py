"""The station's database as the receiver uses it, and its list of robots."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

from sqlalchemy import Connection, Engine, bindparam, func, select

from weed_core.common.errors import WeedscoutError
from weed_core.telemetry.keys import new_key
from weed_core.telemetry.records import RunRecord, Status
from weed_core.telemetry.store import Delivery, Refusal, ReplayWindow
from weed_station import trends
from weed_station.database import plain_errors, writing
from weed_station.radio_runs import place, store_records
from weed_station.rows import merge
from weed_station.schema import NO_ROBOT, old_keys, refusals, robots, statuses, windows

MAX_NAME_LENGTH = 100
_SAVE_REFUSALS_EVERY_S = 5.0
# Longer than any robot waits between packets.
STREAK_PAUSE_S = 900

_ROBOT_ID = select(robots.c.id).where(robots.c.name == bindparam("name"))
_KEYS = select(robots.c.name, robots.c["key"]).where(robots.c["key"].is_not(None))
_WINDOW = select(windows.c.counter, windows.c.earlier).where(
    windows.c.robot == _ROBOT_ID.scalar_subquery(), windows.c.session == bindparam("session")
)
_IN_SESSION = statuses.c.robot == bindparam("robot"), statuses.c.session == bindparam("of_session")
_STATUS = select(statuses.c.number).where(*_IN_SESSION, statuses.c.number == bindparam("number"))
_HEARD = (
    robots.update()
    .where(robots.c.id == bindparam("robot"))
    .values(
        session=bindparam("of_session"),
        status_number=select(func.max(statuses.c.number)).where(*_IN_SESSION).scalar_subquery(),
        packets=robots.c.packets + 1,
        missed=robots.c.missed + bindparam("just_missed"),
    )
)


class Database:
    """A `weed_core.telemetry.store.Store`. While the database is away it raises WeedscoutError."""

    def __init__(self, engine: Engine, clock_s: Callable[[], float] = time.time) -> None:
        self._engine, self._clock_s = engine, clock_s
        self.packets = 0  # that this process has stored
        self._refused: Counter[tuple[Refusal, str | None]] = Counter()
        self._refusals_saved_s = -float("inf")

    def add_robot(self, name: str, key: bytes | None = None) -> bytes:
        """Returns its key."""
        if not name.strip() or len(name) > MAX_NAME_LENGTH:
            raise WeedscoutError(f"a robot's name must have 1 to {MAX_NAME_LENGTH} characters")
        key = key or new_key()
        with writing(self._engine) as connection:
            if connection.scalar(_ROBOT_ID, {"name": name}):
                raise WeedscoutError(
                    f"there is a robot called {name!r} already; to replace its key, "
                    "run weedscout station new-key"
                )
            number = (connection.scalar(select(func.max(robots.c.id))) or NO_ROBOT) + 1
            row = {"id": number, "name": name, "key": key, "added_s": self._clock_s()}
            connection.execute(robots.insert(), row)
        return key

    def set_key(self, name: str, key: bytes | None) -> None:
        """With no key the robot is retired."""
        with writing(self._engine) as connection:
            is_it = robots.c.id == robot_id(connection, name)
            old = select(*robots.c["id", "key"]).where(is_it, robots.c["key"].is_not(None))
            connection.execute(old_keys.insert().from_select(["robot", "key"], old))
            connection.execute(robots.update().where(is_it), {"key": key})

    def keys(self) -> Mapping[str, bytes]:
        with plain_errors(self._engine), self._engine.connect() as connection:
            return dict(connection.execute(_KEYS).all())

    def old_keys(self) -> Iterator[tuple[str, bytes]]:
        """Read only when they are asked for, which is seldom."""
        query = select(robots.c.name, old_keys.c["key"]).where(robots.c.id == old_keys.c.robot)
        with plain_errors(self._engine), self._engine.connect() as connection:
            found = connection.execute(query).all()
        yield from ((name, key) for name, key in found)

    def window(self, robot: str, session: int) -> ReplayWindow | None:
        with plain_errors(self._engine), self._engine.connect() as connection:
            found = connection.execute(_WINDOW, {"name": robot, "session": session}).first()
        return ReplayWindow(*found) if found else None

    def accept(self, delivery: Delivery) -> None:
        now_s = self._clock_s()
        _, rssi_dbm, snr_db = delivery.reception
        signal = {"rssi_dbm": rssi_dbm, "snr_db": snr_db}
        link = signal | {"missed": delivery.missed}
        points = [(quantity, now_s, float(value)) for quantity, value in link.items()]
        by_run: defaultdict[int, list[RunRecord]] = defaultdict(list)
        with writing(self._engine) as connection:
            robot = robot_id(connection, delivery.robot)
            window = {"robot": robot, "session": delivery.session, **delivery.window._asdict()}
            merge(connection, windows, [window], counter="new", earlier="new")
            for record in delivery.records:
                if isinstance(record, Status):
                    points += _store_status(connection, robot, record, now_s - record.age_s)
                else:
                    by_run[record.run].append(record)
            trends.add_points(connection, robot, points)
            for run, records in by_run.items():
                store_records(connection, robot, run, records, now_s)
            heard = {"robot": robot, "of_session": delivery.session, "heard_s": now_s}
            connection.execute(_HEARD, heard | signal | {"just_missed": delivery.missed})
        self.packets += 1

    def refuse(self, refusal: Refusal, robot: str | None) -> None:
        self._refused[refusal, robot] += 1
        self.save_refusals(only_if_due=True)

    def save_refusals(self, only_if_due: bool = False) -> None:
        """They wait in memory for a few seconds, so that junk on the air wears no disk out."""
        now_s = self._clock_s()
        is_due = abs(now_s - self._refusals_saved_s) >= _SAVE_REFUSALS_EVERY_S
        if not self._refused or (only_if_due and not is_due):
            return
        self._refusals_saved_s = now_s
        with writing(self._engine) as connection:
            has_paused = func.abs(refusals.c.last_s - now_s) > STREAK_PAUSE_S
            connection.execute(refusals.update().where(has_paused).values(streak=0))
            for (refusal, name), count in self._refused.items():
                robot = connection.scalar(_ROBOT_ID, {"name": name}) or NO_ROBOT
                row = {"robot": robot, "reason": refusal.value, "count": count, "last_s": now_s}
                row["streak"] = count
                merge(connection, refusals, [row], count="sum", last_s="new", streak="sum")
        self._refused.clear()


def robot_id(connection: Connection, name: str) -> int:
    number: int | None = connection.scalar(_ROBOT_ID, {"name": name})
    if number is None:
        known = ", ".join(map(repr, connection.scalars(select(robots.c.name).order_by("id"))))
        remedy = f"there are {known}" if known else "add it with weedscout station add-robot"
        raise WeedscoutError(f"there is no robot called {name!r}; {remedy}")
    return number


def _store_status(
    connection: Connection, robot: int, status: Status, time_s: float
) -> list[trends.Point]:
    key = {"robot": robot, "of_session": status.session, "number": status.number}
    if connection.execute(_STATUS, key).first():
        return []
    row = vars(status) | place(status.position)
    row |= {"robot": robot, "time_s": time_s, "faults": int(status.faults)}
    connection.execute(statuses.insert(), {column.name: row[column.name] for column in statuses.c})
    return trends.add_radio_readings(connection, robot, time_s, row)
