"""Each robot's state, in plain words. Only a recent status with no fault is healthy."""

import math
from typing import Any

from sqlalchemy import Connection, select

from weed_core.telemetry.records import Fault
from weed_core.telemetry.store import Refusal
from weed_station.schema import NO_ROBOT, SENSORS, refusals, robots, statuses
from weed_station.store import STREAK_PAUSE_S
from weed_station.web.silence import Silences

HEALTHY, ALARM, STOPPED, RETIRED = "healthy", "alarm", "stopped", "retired"
# So that two lost statuses in a row raise no alarm.
SILENT_AFTER_INTERVALS, GRACE_S = 3, 15
_USUAL_INTERVAL_S = 60
FAULT_WORDS = {
    Fault.BLIND: "Blind: its camera gives no picture of the ground.",
    Fault.OVERHEATED: "Overheated: its computer is too hot.",
    Fault.NEARLY_FULL: "Nearly full: its disk is running out of room.",
    Fault.NOT_MAPPING: "Not mapping: plants are counted, but not placed. Check GNSS and odometry.",
    Fault.NO_SENSORS: "Sensor missing: temperature, humidity or light cannot be read.",
    Fault.NOT_COUNTING: "Not counting: plants are not being counted or saved.",
    Fault.FAILED: "Failed: its program ended with an error. See its log.",
}
_REFUSAL_WORDS = {
    Refusal.OUTDATED: "Old key: its packets are refused. Give it the file from new-key.",
    Refusal.UNREADABLE: "Too new: its packets are refused. Upgrade the station.",
}
_LASTING_STREAK = 3
_READINGS = (*SENSORS, "processor_c", "free_mb", "latitude", "longitude")

IS_CURRENT_STATUS = (
    (statuses.c.robot == robots.c.id)
    & (statuses.c.session == robots.c.session)
    & (statuses.c.number == robots.c.status_number)
)
_earlier = statuses.alias()
_FAULTS_BEFORE = (
    select(_earlier.c.faults)
    .where(_earlier.c.robot == robots.c.id, _earlier.c.session == robots.c.session)
    .where(_earlier.c.number < robots.c.status_number)
    .order_by(_earlier.c.number.desc())
    .limit(1)
)
_ROBOTS = (
    select(
        *robots.c["id", "name", "heard_s", "rssi_dbm", "snr_db", "packets", "missed"],
        robots.c["key"].is_(None).label("is_retired"),
        *statuses.c[("time_s", "interval_s", "faults", "is_armed", *_READINGS)],
        _FAULTS_BEFORE.scalar_subquery().label("faults_before"),
    )
    .outerjoin_from(robots, statuses, IS_CURRENT_STATUS)
    .order_by(robots.c.id)
)


def read_health(connection: Connection, silences: Silences, now_s: float) -> dict[str, Any]:
    found = connection.execute(_ROBOTS).all()
    silences_s = silences.measure((row.id, row.heard_s) for row in found if row.heard_s is not None)
    turned_away = {(row.robot, row.reason): row for row in connection.execute(select(refusals))}
    counts = {key: row.count for key, row in turned_away.items()}

    def refused(robot: int) -> dict[str, Any]:
        return {cause.value: counts.get((robot, cause.value), 0) for cause in Refusal}

    described = []
    for row in found:
        silent_s = silences_s.get(row.id, math.inf)
        state, words = _judge(row, silent_s)
        for cause, text in _REFUSAL_WORDS.items():
            last = turned_away.get((row.id, cause.value))
            if last and state != RETIRED and (row.heard_s is None or row.heard_s < last.last_s):
                state, words = ALARM, [text]
        sent = row.packets + row.missed
        described.append(
            {name: getattr(row, name) for name in ("id", "name", "rssi_dbm", "snr_db", *_READINGS)}
            | {"state": state, "alarms": words, "refused": refused(row.id)}
            | {"is_armed": None if state in (STOPPED, RETIRED) else row.is_armed}
            | {"silent_s": round(silent_s) if math.isfinite(silent_s) else None}
            | {"heard_s": row.heard_s, "packets": row.packets}
            | {"lost_share": row.missed / sent if sent else None}
        )
    strays = turned_away.get((NO_ROBOT, Refusal.FORGED.value))
    return {
        "robots": described,
        "refused_from_nobody": refused(NO_ROBOT),
        # While every robot is heard, they are a stranger's.
        "hears_unknown_key": bool(strays and _is_lasting(strays, now_s))
        and any(robot["state"] in (ALARM, STOPPED) for robot in described),
    }


def _is_lasting(refusal: Any, now_s: float) -> bool:
    return bool(refusal.streak >= _LASTING_STREAK and abs(now_s - refusal.last_s) < STREAK_PAUSE_S)


def _judge(robot: Any, silent_s: float) -> tuple[str, list[str]]:
    if robot.is_retired:
        return RETIRED, []
    if robot.heard_s is None:
        return ALARM, [
            "Never heard: check that it is on, and has its key and this radio's settings."
        ]
    faults = robot.faults or 0
    if faults & Fault.STOPPED:
        words = _in_words(faults | (robot.faults_before or 0))
        return STOPPED, [f"{text} That was before it stopped." for text in words]
    limit_s = SILENT_AFTER_INTERVALS * (robot.interval_s or _USUAL_INTERVAL_S) + GRACE_S
    if math.isinf(silent_s):
        doubt = "Silent: nothing heard since the station's clock was set back."
    elif silent_s > limit_s:
        doubt = f"Silent: nothing heard for {_duration(silent_s)}."
    elif robot.time_s is None:
        doubt = "No status: it is heard, but has not said how it is since it started."
    elif silent_s + abs(robot.heard_s - robot.time_s) > limit_s:
        doubt = "No status: it is heard, but has not said lately how it is."
    else:
        return (ALARM, _in_words(faults)) if faults else (HEALTHY, [])
    return ALARM, [doubt, *(f"{text} That was at its last status." for text in _in_words(faults))]


def _in_words(faults: int) -> list[str]:
    words = [text for fault, text in FAULT_WORDS.items() if faults & fault]
    if faults & ~sum(Fault):
        words.append("A fault that this station does not know: upgrade the station.")
    return words


def _duration(length_s: float) -> str:
    for unit, unit_s in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if length_s >= 2 * unit_s:
            return f"{length_s // unit_s:.0f} {unit}"
    return f"{length_s:.0f} seconds"
