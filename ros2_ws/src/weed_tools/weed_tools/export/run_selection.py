"""Which runs go on a map, and in what order."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Cover, Kind, Photos, Plants, Survey, Tiles, Views
from weed_tools.export.field_map import are_watched
from weed_tools.export.overlap import visit_ranks
from weed_tools.export.run_dates import RunDates, run_dates

_OFF_THE_EARTH = "it is not tied to the earth by GNSS, so it is counted but left off the map"


def select_runs(surveys: Sequence[Survey]) -> tuple[list[Survey], list[RunDates], list[str]]:
    """Each run once, the oldest first, with all positions in one frame; their dates; and notes."""
    by_identity: dict[str, Survey] = {}
    notes = []
    # Of a run and a copy made while it was still growing, the longer one stays.
    for run in sorted(surveys, key=lambda run: (-_length(run), str(run.folder))):
        if (kept := by_identity.get(identity := _identity(run))) is not None:
            notes.append(f"{run.folder} is the same run as {kept.folder}; it counts once")
        by_identity.setdefault(identity, run)
    runs = sorted(by_identity.values(), key=lambda run: str(run.folder))
    dates = [run_dates(run) for run in runs]
    times_s = zip(*((one.started_s, one.ended_s, one.scanned_s) for one in dates), strict=True)
    order = visit_ranks(*times_s).argsort()
    runs, dates = [runs[index] for index in order], [dates[index] for index in order]
    _refuse_tiles_with_plants(runs)
    recordings = [_recording(run, its_dates) for run, its_dates in zip(runs, dates, strict=True)]
    runs = _photos_apart(runs, recordings)
    return _in_one_frame(_counted_once(runs, recordings), recordings), dates, notes


def has_ground(run: Survey) -> bool:
    return any(map(len, (run.plants.id, run.views.corners, run.tiles.corners))) or bool(
        run.photos.are_placed.any()
    )


def _length(run: Survey) -> int:
    return len(run.views.corners) + len(run.plants.id) + run.unplaced.total()


def _identity(run: Survey) -> str:
    """Without an id, how it began tells a run from another of the same moment."""
    if "id" in run.description:
        return str(run.description["id"])
    settled = {key: value for key, value in run.description.items() if key != "changes"}
    first = [run.views.corners[:1].tolist(), run.plants.stamp[:1].tolist()]
    counts = [] if has_ground(run) else sorted((run.unplaced + run.unplaced_tiles).items())
    return json.dumps([first, counts, settled], sort_keys=True)


def _recording(run: Survey, dates: RunDates) -> object:
    """Equal for two scans of one bag, or of the same dated photos."""
    source = run.description.get("source")
    return (source, dates.started_s, dates.ended_s) if source and dates.is_dated else object()


def _photos_apart(runs: list[Survey], recordings: list[object]) -> list[Survey]:
    """A photo's plants would raise a drive's densities. Of two scans, the later has the points."""
    has_drive = any(has_ground(run) and not len(run.photos.file) for run in runs)
    runs = list(runs)
    for index, run in enumerate(runs):
        if len(run.photos.file) and (has_drive or recordings[index] in recordings[index + 1 :]):
            why = "its photos are only counted beside a drive: map them on their own"
            note = why if has_drive else "a later scan of its photos stands for it"
            runs[index] = replace(_only_counted(run, note), photos=Photos())
    return runs


def _counted_once(runs: list[Survey], recordings: list[object]) -> list[Survey]:
    """What has no position counts from a bag's last scan, but no watched plant is lost."""
    runs, later = list(runs), defaultdict[object, Counter[Kind]](Counter)
    for index in reversed(range(len(runs))):
        run, recording = runs[index], recordings[index]
        if recording in later:
            watched = set(compress(run.unplaced, are_watched(run.unplaced, runs)))
            more = run.unplaced - later[recording]
            run = runs[index] = replace(
                run, unplaced=Counter({kind: more[kind] for kind in watched & more.keys()})
            )
        later[recording] += run.unplaced
    return runs


def _refuse_tiles_with_plants(runs: list[Survey]) -> None:
    of_tiles = [run for run in runs if len(run.tiles.label) or run.unplaced_tiles]
    of_plants = [run for run in runs if len(run.plants.id) or run.unplaced]
    if of_tiles and of_plants:
        raise WeedscoutError(
            f"{of_tiles[0].folder} has tiles and {of_plants[0].folder} has plants; "
            "shares of the ground and counts cannot go on one map"
        )


def _in_one_frame(runs: list[Survey], recordings: list[object]) -> list[Survey]:
    """A restart that ended before its first fix should not keep a day's runs off the map."""
    placed = [run for run in runs if has_ground(run)]
    if any(run.on_earth for run in placed or runs):
        return [run if run.on_earth else _only_counted(run) for run in runs]
    frames = dict(compress(zip(recordings, runs, strict=True), map(has_ground, runs)))
    if len(frames) > 1:
        one, other, *_ = frames.values()
        raise WeedscoutError(
            f"{one.folder} and {other.folder} are not tied to the earth by GNSS, so "
            "nothing says how they lie to each other; map each on its own"
        )
    anchors = placed or runs[:1]
    return [run if any(run is one for one in anchors) else _only_counted(run) for run in runs]


def _only_counted(run: Survey, note: str = _OFF_THE_EARTH) -> Survey:
    return replace(
        run,
        on_earth=False,
        plants=Plants._make(column[:0] for column in run.plants),
        unplaced=run.unplaced + Counter(zip(run.plants.label, run.plants.role, strict=True)),
        views=Views._make(column[:0] for column in run.views),
        tiles=Tiles._make(column[:0] for column in run.tiles),
        unplaced_tiles=run.unplaced_tiles
        + Counter(zip(run.tiles.label, run.tiles.role, strict=True)),
        cover=Cover(),
        path=run.path[:0],
        notes=[*run.notes, note] if has_ground(run) else run.notes,
    )
