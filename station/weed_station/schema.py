"""The station's tables. Times are seconds since 1970, by the station's clock."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from weed_core.common.labels import as_unicode

FORMAT_VERSION = 2
SENSORS = ("temperature_c", "humidity", "illuminance_lx")
TREND_STEPS_S = (60, 3600, 86400)
SQUARE_SPANS = (1, 4, 16, 64)
NO_ROBOT = 0
BACKLOG_NUMBERS = 2**40  # in `alerts`, plus the kind


class AnyText(TypeDecorator[str]):
    """PostgreSQL cannot hold NUL, and neither database a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and as_unicode(value).replace("\0", "\N{REPLACEMENT CHARACTER}")


def _key(*names: str) -> list[Column[Any]]:
    return [Column(name, BigInteger, primary_key=True, autoincrement=False) for name in names]


def _whole(*names: str) -> list[Column[Any]]:
    return [Column(name, BigInteger) for name in names]


def _sums(*names: str) -> list[Column[Any]]:
    return [Column(name, BigInteger, nullable=False, server_default="0") for name in names]


def _real(*names: str) -> list[Column[Any]]:
    return [Column(name, Double) for name in names]


metadata = MetaData()

station = Table("weedscout_station", metadata, *_key("format_version"))

robots = Table(
    "robots",
    metadata,
    *_key("id"),
    Column("name", AnyText, nullable=False, unique=True),
    Column("key", LargeBinary),  # NULL once it is retired
    *_real("added_s"),
    # Of the last packet. With `id`, the two numbers are the key of the current status, and
    # `status_number` is NULL until this session has sent one.
    *_real("heard_s", "rssi_dbm", "snr_db"),
    *_whole("session", "status_number"),
    *_sums("packets", "missed"),
)

# Keys that were replaced, so that a robot which still uses one is known.
old_keys = Table("old_keys", metadata, *_whole("robot"), Column("key", LargeBinary))

windows = Table("windows", metadata, *_key("robot", "session"), *_whole("counter", "earlier"))

refusals = Table(
    "refusals",
    metadata,
    *_key("robot"),  # or NO_ROBOT
    Column("reason", Text, primary_key=True),  # a Refusal's value
    *_sums("count"),
    *_real("last_s"),
    *_sums("streak"),  # how many have come with no long pause between them
)

statuses = Table(
    "statuses",
    metadata,
    *_key("robot", "session", "number"),
    *_whole("interval_s", "faults", "free_mb"),
    *_real("time_s", "latitude", "longitude", *SENSORS, "processor_c"),
    Column("is_armed", Boolean),  # NULL without a sprayer
    Index("statuses_by_time", "robot", "time_s"),
)

# Each sensor point once: from statuses, where `run` is NULL, or from the run that replaced those.
readings = Table(
    "readings",
    metadata,
    *_whole("robot", "run"),  # `robot` is NULL while the run's is
    Column("sensor", Text, nullable=False),  # one of SENSORS
    *_real("time_s", "value"),
    Index("readings_by_time", "robot", "time_s"),
    Index("readings_by_run", "run"),
)

# For plots: `readings`, and each packet's rssi_dbm, snr_db and missed, at each of TREND_STEPS_S.
trends = Table(
    "trends",
    metadata,
    *_key("robot", "step_s"),
    Column("quantity", Text, primary_key=True),
    *_key("start_s"),
    *_sums("count"),
    *_real("total", "low", "high"),
    sqlite_with_rowid=False,
)

# Any record of a run makes its row. What has not arrived yet is NULL.
runs = Table(
    "runs",
    metadata,
    *_key("run"),
    *_whole("robot"),  # NULL if it was imported without one
    *_real("started_s", "updated_s"),
    Column("of_tiles", Boolean),
    *_real("latitude", "longitude"),  # of the `Plane` that its blocks lie on
    *_whole("block_m", "first_column", "last_column", "first_row", "last_row"),
    *_real("announced_s"),  # when the radio says it was under way
    *_real("length_s"),  # until its driving ended
    *_whole("found_bytes", "map_revision"),  # see `records.RunState`
    *_whole("arrived_revision"),  # the sum of the revisions of the radio's blocks
    *_sums("version"),  # rises with each change to the run
    # Only once it is imported:
    *_real("imported_s", "scanned_s"),
    *_whole("folder_bytes", "found", "watched"),  # all plants and watch-listed ones, in every pass
    Column("is_cut_short", Boolean),  # the copy has no end
    Column("is_short", Boolean),  # the radio has told of more
    Column("is_map_imported", Boolean),  # if so, the radio's grid is held:
    *_real("held_latitude", "held_longitude"),
    *_whole("held_block_m"),
    Column("folder", AnyText),
    Column("notes", AnyText),  # one on each line
    Index("runs_by_start", "started_s"),
)

# Imported kinds are negative. The radio's count only what a short copy lacks.
species = Table(
    "species", metadata, *_key("run", "kind"), Column("label", AnyText), Column("role", AnyText)
)

totals = Table("totals", metadata, *_key("run", "kind"), *_sums("count"))

alerts = Table(
    "alerts",
    metadata,
    *_key("run", "number"),  # imported numbers are negative
    *_whole("kind", "count"),
    *_real("time_s", "score", "latitude", "longitude"),
    *_real("heard_s"),  # when the station last learned of more plants in it
    *_whole("radius_m"),  # only for a backlog, whose plants lie within this of its position
    Index("alerts_by_time", "time_s"),
    Index("alerts_of_run_by_time", "run", "time_s"),
)

backlogs = Table(
    "backlogs",
    metadata,
    *_key("run", "kind"),
    *_whole("count", "radius_m"),  # see `records.AlertBacklog`
    *_real("time_s", "heard_s", "latitude", "longitude"),
)

blocks = Table(
    "blocks",
    metadata,
    *_key("run", "column", "row"),
    *_whole("revision", "side"),
    Column("cells", LargeBinary, nullable=False),  # see `cells.unpack`
)

# What the radio has brought of a run that is imported; see `reconciling.py`.
HELD = {
    table: Table(
        f"held_{table.name}",
        metadata,
        *(Column(c.name, c.type, primary_key=c.primary_key, autoincrement=False) for c in table.c),
    )
    for table in (totals, alerts, blocks)
}

# Only for imported runs that are on the earth; see `outlines.py`.
outlines = Table("outlines", metadata, *_key("run"), Column("packed", LargeBinary, nullable=False))

# The blocks summed over squares of `span` by `span`, for each of SQUARE_SPANS; see `cells.py`.
# A block lies in the square at `column // span`, `row // span`.
squares = Table(
    "squares",
    metadata,
    *_key("run", "span", "kind", "column", "row"),
    *_real("amount", "mixed"),
    sqlite_with_rowid=False,
)

# Only for imported runs. Without GNSS, x_m and y_m are in the odometry's frame.
plants = Table(
    "plants",
    metadata,
    *_whole("run", "id", "kind"),
    *_real("time_s", "latitude", "longitude", "x_m", "y_m", "score", "size_m", "uncertainty_m"),
    Index("plants_by_place", "run", "latitude", "longitude"),
)
