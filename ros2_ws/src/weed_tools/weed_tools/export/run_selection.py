"""Which runs go on a map, and in what order."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Plants, Survey, Tiles, Views


def select_runs(surveys: Sequence[Survey]) -> tuple[list[Survey], list[str]]:
    """Each run once, the earliest first, with all positions in one frame; and notes on that."""
    runs: dict[tuple[float, str], Survey] = {}
    notes = []
    # Of a run and a copy made while it was still growing, the longer one stays.
    for run in sorted(surveys, key=lambda run: (-_length(run), str(run.folder))):
        identity = (_first_stamp(run), _beginning(run))
        if identity in runs:
            notes.append(f"{run.folder} is the same run as {runs[identity].folder}; it counts once")
        runs.setdefault(identity, run)
    ordered = [runs[identity] for identity in sorted(runs)]
    _refuse_tiles_with_plants(ordered)
    return _in_one_frame(ordered), notes


def has_ground(run: Survey) -> bool:
    return any(map(len, (run.plants.id, run.views.corners, run.tiles.corners)))


def _length(run: Survey) -> int:
    return len(run.views.corners) + len(run.plants.id) + run.unplaced.total()


def _first_stamp(run: Survey) -> float:
    if len(run.plants.stamp):
        return float(run.plants.stamp[0])
    return run.started_s or 0.0


def _beginning(run: Survey) -> str:
    """What tells a run from another that began at the same moment."""
    settled = {key: value for key, value in run.description.items() if key != "changes"}
    first = [run.views.corners[:1].tolist(), run.plants.position[:1].tolist()]
    counts = [] if has_ground(run) else sorted((run.unplaced + run.unplaced_tiles).items())
    return json.dumps([settled.get("started"), first, counts, settled], sort_keys=True)


def _refuse_tiles_with_plants(runs: list[Survey]) -> None:
    of_tiles = [run for run in runs if len(run.tiles.label) or run.unplaced_tiles]
    of_plants = [run for run in runs if len(run.plants.id) or run.unplaced]
    if of_tiles and of_plants:
        raise WeedscoutError(
            f"{of_tiles[0].folder} has tiles and {of_plants[0].folder} has plants; "
            "shares of the ground and counts cannot go on one map"
        )


def _in_one_frame(runs: list[Survey]) -> list[Survey]:
    """A restart that ended before its first fix should not keep a day's runs off the map."""
    placed = [run for run in runs if has_ground(run)]
    if any(run.on_earth for run in placed or runs):
        return [run if run.on_earth else _only_counted(run) for run in runs]
    if len(placed) > 1:
        raise WeedscoutError(
            f"{placed[0].folder} and {placed[1].folder} are not tied to the earth by GNSS, so "
            "nothing says how they lie to each other; map each on its own"
        )
    (anchor, *_) = placed or runs
    return [run if run is anchor else _only_counted(run) for run in runs]


def _only_counted(run: Survey) -> Survey:
    note = "it is not tied to the earth by GNSS, so it is counted but left off the map"
    return replace(
        run,
        on_earth=False,
        plants=Plants._make(column[:0] for column in run.plants),
        unplaced=run.unplaced + Counter(zip(run.plants.label, run.plants.role, strict=True)),
        views=Views._make(column[:0] for column in run.views),
        tiles=Tiles._make(column[:0] for column in run.tiles),
        unplaced_tiles=run.unplaced_tiles
        + Counter(zip(run.tiles.label, run.tiles.role, strict=True)),
        path=run.path[:0],
        notes=[*run.notes, note] if has_ground(run) else run.notes,
    )
