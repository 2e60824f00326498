"""Sensor readings over time."""

import math
from typing import NamedTuple

import numpy as np

from weed_core.runs.survey import Numbers, Survey
from weed_tools.export.report.figures import figure, moment, round_down
from weed_tools.export.run_dates import run_dates

WIDTH, HEIGHT = 260, 100
MAX_OUTINGS = 20
# A title, a unit, and the factor from the recorded value.
_SENSORS = {
    "temperature": ("Temperature", "°C", 1),
    "humidity": ("Humidity", "%", 100),
    "illuminance": ("Illuminance", "lux", 1),
}
_GAP_INTERVALS = 3
# On one axis, drives that are days apart would each be a sliver.
_NEW_OUTING_S = 4 * 3600


class Plot(NamedTuple):
    title: str
    unit: str
    least: float
    mean: float
    most: float
    ticks: list[tuple[float, str]]  # y and its text
    path: str


class Outing(NamedTuple):
    day: str
    start: str
    end: str
    plots: list[Plot]


def plot_sensors(runs: list[Survey]) -> list[Outing]:
    dated = [run_dates(run).readings for run in runs]
    series = {
        name: [_readings(run[name], factor) for run in dated if name in run]
        for name, (_, _, factor) in _SENSORS.items()
    }
    stamps = np.sort(np.concatenate([[], *(one[:, 0] for each in series.values() for one in each)]))
    outings = []
    for part in np.split(stamps, 1 + np.flatnonzero(np.diff(stamps) > _NEW_OUTING_S)):
        if len(part):
            start, end = part[[0, -1]].tolist()
            plots = [_plot(name, each, start, end) for name, each in series.items()]
            outings.append(Outing(*_times(start, end), [plot for plot in plots if plot]))
    return outings


def _readings(recorded: Numbers, factor: float) -> Numbers:
    """Rows of the stamp, the value, and whether a gap comes before it."""
    recorded = recorded.reshape(-1, 2)
    recorded = recorded[np.argsort(recorded[:, 0])]
    kept = np.flatnonzero(np.isfinite(recorded).all(axis=1))
    stamps, values = recorded[kept].T
    waits_s = np.diff(stamps, prepend=-np.inf)
    usual_s = np.percentile(waits_s[1:], 50, method="lower") if len(stamps) > 1 else 0
    after_gap = (waits_s > _GAP_INTERVALS * usual_s) | (np.diff(kept, prepend=-1) > 1)
    return np.column_stack([stamps, values * factor, after_gap])


def _plot(name: str, series: list[Numbers], start: float, end: float) -> Plot | None:
    series = [one[(one[:, 0] >= start) & (one[:, 0] <= end)] for one in series]
    values = np.concatenate([[], *(one[:, 1] for one in series)])
    if not len(values):
        return None
    least, most = float(values.min()), float(values.max())
    step = round_down(max(most - least, 0.04 * abs(most), 1) / 2)
    first = math.floor(least / step)
    count = max(math.ceil(most / step) - first, 1)
    ticks = [(HEIGHT * (1 - n / count), figure((first + n) * step)) for n in range(count + 1)]
    path = ""
    for stamps, readings, after_gap in (one.T for one in series if len(one)):
        x = ((stamps - start) / max(end - start, 1e-9) * WIDTH).round()
        path += _line(x, HEIGHT * (1 - (readings / step - first) / count), after_gap)
    return Plot(*_SENSORS[name][:2], least, float(values.mean()), most, ticks, path)


def _line(x: Numbers, y: Numbers, after_gap: Numbers) -> str:
    """The highest and lowest reading at each x, so that a short peak still shows."""
    firsts = np.flatnonzero(np.diff(x, prepend=-1))
    tops, bottoms = np.minimum.reduceat(y, firsts), np.maximum.reduceat(y, firsts)
    return "".join(
        f"{'M' if after_gap[first] or not first else 'L'}{x[first]:.0f} {top:.1f}V{bottom:.1f}"
        for first, top, bottom in zip(firsts, tops, bottoms, strict=True)
    )


def _times(start: float, end: float) -> tuple[str, str, str]:
    days = dict.fromkeys(moment(time_s, "%Y-%m-%d") for time_s in (start, end))
    return " to ".join(days), moment(start, "%H:%M:%S"), moment(end, "%H:%M:%S UTC")
