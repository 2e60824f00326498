"""A period's totals, alerts and tracks."""

import math
from typing import Any

from sqlalchemy import BigInteger, Connection, Table, func, select

from weed_core.common.roles import WEED
from weed_core.detection.colours import Rgb, species_colour
from weed_station.schema import alerts, robots, runs, species, statuses, totals
from weed_station.web.gaps import find_gaps
from weed_station.web.overlap import repeats_in
from weed_station.web.period import END_S, START_S, Period, Selection, describe
from weed_station.web.places import MAX_MAPPED_RUNS, find_places, is_mapped
from weed_tools.export.report.figures import css

MAX_TOTALS, MAX_ALERTS, MAX_TRACK_POINTS = 500, 200, 120
_UNLIKE_RGB = 150


def totals_in(connection: Connection, period: Period) -> list[dict[str, Any]]:
    """The largest first. Until their records arrive, `label`, `role` and `of_tiles` are None."""
    kind = species.c.label, species.c.role, runs.c.of_tiles
    query = _named(select(*kind, func.sum(totals.c.count).cast(BigInteger)), totals, period)
    repeats = repeats_in(connection, period).counts
    found = [
        {"label": label, "role": role, "of_tiles": of_tiles, "total": total}
        for label, role, of_tiles, count in connection.execute(
            query.group_by(*kind).order_by(*kind)
        )
        if (total := count - repeats[label, role, of_tiles]) > 0
    ]
    return sorted(found, key=lambda kind: -kind["total"])


def alerts_in(period: Period) -> Selection:
    query = select(
        alerts.c.time_s,
        robots.c.name.label("robot"),
        alerts.c.run,
        *species.c["label", "role"],
        *alerts.c["count", "score", "latitude", "longitude", "radius_m"],
    )
    query = _named(query, alerts, period).outerjoin(robots, robots.c.id == runs.c.robot)
    return query.order_by(alerts.c.time_s.desc())


def read_overview(connection: Connection, period: Period) -> dict[str, Any]:
    tracks = _tracks(connection, period)
    found = connection.execute(period.runs.limit(MAX_MAPPED_RUNS)).all()
    counted = totals_in(connection, period)
    raised = connection.execute(alerts_in(period).limit(MAX_ALERTS + 1)).all()
    return {
        "run_count": connection.scalar(
            select(func.count()).select_from(runs).where(period.holds_run)
        ),
        "totals": _coloured(counted[:MAX_TOTALS]),
        "has_more_totals": len(counted) > MAX_TOTALS,
        "alerts": [row._asdict() | {"run": str(row.run)} for row in raised[:MAX_ALERTS]],
        "has_more_alerts": len(raised) > MAX_ALERTS,
        "places": find_places(connection, period),
        "unmapped": [describe(run) | {"notes": run.notes} for run in found if not is_mapped(run)],
        "incomplete": find_gaps(connection, period, list(found)),
        "tracks": tracks,
        "busy_robot": next((run.robot for run in found if run.robot is not None), None),
    }


def read_news(connection: Connection, since_s: float) -> list[dict[str, Any]]:
    """The watch-listed plants that the station has learned of since then, by kind."""
    count = func.sum(alerts.c.count).cast(BigInteger).label("count")
    heard_s = func.max(alerts.c.heard_s).label("heard_s")
    first_s = func.min(START_S).label("first_s")  # an alert counts where its run does
    query = _named(select(*species.c["label", "role"], count, heard_s, first_s), alerts, Period())
    query = query.where(alerts.c.heard_s > since_s).group_by(*species.c["label", "role"])
    found = connection.execute(query.order_by(heard_s.desc()).limit(MAX_TOTALS))
    return [row._asdict() for row in found]


def _coloured(counted: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As the page lists them: weeds first, and none in a colour like that of the one before."""
    listed = sorted(counted, key=lambda kind: kind["role"] != WEED)
    colours: dict[str, Rgb] = {}
    before: Rgb | None = None
    for kind in listed:
        if (label := kind["label"] or "") not in colours:
            colours[label] = _unlike(before, label, kind["role"] or "", list(colours.values()))
        before = colours[label]
    return [kind | {"colour": css(colours[kind["label"] or ""])} for kind in listed]


def _unlike(before: Rgb | None, label: str, role: str, taken: list[Rgb]) -> Rgb:
    """Where all unlike colours are taken, one is used again."""
    for passed_over in (taken, []):
        while (colour := species_colour(label, role, passed_over)) not in passed_over:
            if before is None or math.dist(colour, before) >= _UNLIKE_RGB:
                return colour
            passed_over.append(colour)
    return colour


def _named(query: Selection, table: Table, period: Period) -> Selection:
    is_its_kind = (species.c.run == table.c.run) & (species.c.kind == table.c.kind)
    query = query.join_from(table, runs, runs.c.run == table.c.run)
    return query.outerjoin(species, is_its_kind).where(period.holds_run)


def _tracks(connection: Connection, period: Period) -> list[dict[str, Any]]:
    """The last statuses of each robot. Where one has no position, the track has a gap."""
    from_s, to_s = period.times_s(connection)
    last_s = connection.scalar(select(func.max(END_S)).where(period.holds_run))
    to_s = max(to_s, (last_s or from_s) + 1)  # a robot that drives past midnight stays on the map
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
