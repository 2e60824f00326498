"""A period's totals, alerts and tracks."""

from typing import Any

from sqlalchemy import BigInteger, Connection, Table, func, select

from weed_core.detection.colours import Rgb, species_colour
from weed_station.schema import alerts, robots, runs, species, statuses, totals
from weed_station.web.period import Period, Selection, describe
from weed_station.web.places import MAX_MAPPED_RUNS, find_places, is_mapped
from weed_tools.export.report.figures import css

MAX_TOTALS, MAX_ALERTS, MAX_TRACK_POINTS = 500, 200, 120


def totals_in(period: Period) -> Selection:
    """Until their records arrive, `label`, `role` and `of_tiles` are NULL."""
    kind = species.c.label, species.c.role, runs.c.of_tiles
    count = func.sum(totals.c.count).cast(BigInteger).label("total")
    query = _named(select(*kind, count), totals, period)
    return query.group_by(*kind).order_by(count.desc(), *kind)


def alerts_in(period: Period) -> Selection:
    query = select(
        alerts.c.time_s,
        robots.c.name.label("robot"),
        alerts.c.run,
        *species.c["label", "role"],
        *alerts.c["count", "score", "latitude", "longitude"],
    )
    query = _named(query, alerts, period).outerjoin(robots, robots.c.id == runs.c.robot)
    return query.order_by(alerts.c.time_s.desc())


def read_overview(connection: Connection, period: Period) -> dict[str, Any]:
    tracks = _tracks(connection, period)
    found = connection.execute(period.runs.limit(MAX_MAPPED_RUNS)).all()
    counted = connection.execute(totals_in(period).limit(MAX_TOTALS + 1)).all()
    raised = connection.execute(alerts_in(period).limit(MAX_ALERTS + 1)).all()
    colours: dict[str, Rgb] = {}
    for label, role in sorted({(row.label or "", row.role or "") for row in counted}):
        colours.setdefault(label, species_colour(label, role, colours.values()))
    return {
        "run_count": connection.scalar(
            select(func.count()).select_from(runs).where(period.holds_run)
        ),
        "totals": [
            row._asdict() | {"colour": css(colours[row.label or ""])}
            for row in counted[:MAX_TOTALS]
        ],
        "has_more_totals": len(counted) > MAX_TOTALS,
        "alerts": [row._asdict() | {"run": str(row.run)} for row in raised[:MAX_ALERTS]],
        "has_more_alerts": len(raised) > MAX_ALERTS,
        "places": find_places(connection, period),
        "unmapped": [describe(run) | {"notes": run.notes} for run in found if not is_mapped(run)],
        "tracks": tracks,
    }


def _named(query: Selection, table: Table, period: Period) -> Selection:
    is_its_kind = (species.c.run == table.c.run) & (species.c.kind == table.c.kind)
    query = query.join_from(table, runs, runs.c.run == table.c.run)
    return query.outerjoin(species, is_its_kind).where(period.holds_run)


def _tracks(connection: Connection, period: Period) -> list[dict[str, Any]]:
    """The last statuses of each robot. Where one has no position, the track has a gap."""
    from_s, to_s = period.times_s(connection)
    who = select(robots.c.id)
    if period.run is not None:
        who = select(runs.c.robot).where(period.holds_run)
    last = (
        select(*statuses.c["latitude", "longitude", "session"])
        .where(statuses.c.time_s >= from_s, statuses.c.time_s < to_s)
        .order_by(statuses.c.time_s.desc())
        .limit(MAX_TRACK_POINTS)
    )
    return [
        {"robot": robot, "points": [row._asdict() for row in found]}
        for robot in connection.scalars(who).all()
        if (found := connection.execute(last.where(statuses.c.robot == robot)).all())
    ]
