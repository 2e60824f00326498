"""The lines of a run's survey.jsonl. A record's fields are its keys; None is a key left out.

A pose is the odometry's x, y, yaw and travel. Offsets and corners are metres forward and to the
left of it. `earth` is the latitude and longitude as the robot knew them, and a view's heading.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

Row = Sequence[float]


class PlantRecord(NamedTuple):
    label: str
    role: str
    score: float = 0.0
    id: int = 0
    stamp: float = 0.0
    pose: Row | None = None
    offset: Row | None = None
    size_m: float | None = None
    sigma_m: float | None = None
    is_repeat: bool | None = None
    earth: Row | None = None


class PoseRecord(NamedTuple):
    stamp: float
    pose: Row
    fix: Row | None = None  # latitude, longitude and sigma in metres
    antenna: Row | None = None
    doubt_m: float | None = None  # one sigma of what the clocks add to the fix's error
    other_pose: Row | None = None  # at the other time that the fix may be from; empty if unknown


class OutlineRecord(NamedTuple):
    """The ground that a camera's frames show, from here on."""

    corners: Sequence[Row]
    camera: str | None = None  # if it is not the first
    unshared: Sequence[Row] | None = None  # where another camera's strip has taken a part


class ViewRecord(NamedTuple):
    follows: bool
    pose: Row | None = None
    earth: Row | None = None
    camera: str | None = None


class CoverRecord(NamedTuple):
    """What grows on some pieces of ground."""

    stamp: float
    pose: Row
    kinds: Sequence[Sequence[str]]  # a label and its role
    pieces: Sequence[Row]  # each one's offset, and then its cm² of each kind


class TileRecord(NamedTuple):
    label: str
    role: str
    score: float = 0.0
    pose: Row | None = None
    corners: Sequence[Row] | None = None
    earth: Row | None = None


class TileCountsRecord(NamedTuple):
    """A frame's tiles that have no position."""

    counts: Sequence[Sequence[Any]]  # a label, its role and how many


class PhotoRecord(NamedTuple):
    """It comes before the records of its plants."""

    frame: int
    file: str
    kinds: Sequence[Sequence[Any]]  # a label, its role, how many, and the share that they cover
    has_cover: bool
    ids: Sequence[int]
    fix: Row | None = None  # latitude, longitude and sigma in metres
    taken: float | None = None
    area_m2: float | None = None
    fault: str | None = None


class SprayRecord(NamedTuple):
    """What the sprayer did since the record before."""

    stamp: float
    pose: Row
    flow_l_min: float
    open_s: float
    blanket_s: float
    patches: Sequence[Row]  # the offsets of each one's four corners
    weeds: Sequence[Sequence[Any]]  # an id, a label, an outcome and an offset
    is_dry_run: bool | None = None


class ReadingRecord(NamedTuple):
    stamp: float
    sensor: str
    value: float


class FramesRecord(NamedTuple):
    count: int  # type: ignore[assignment]  # it hides tuple.count
    status: str  # what kept them off the map


class NoteRecord(NamedTuple):
    """What a reader of the map must be told."""

    text: str


class GapRecord(NamedTuple):
    """The disk took none of the records that belong here."""

    lost: int


class EndRecord(NamedTuple):
    """The run was closed in good order."""


SurveyRecord = (
    PlantRecord
    | PoseRecord
    | OutlineRecord
    | ViewRecord
    | CoverRecord
    | TileRecord
    | TileCountsRecord
    | PhotoRecord
    | SprayRecord
    | ReadingRecord
    | FramesRecord
    | NoteRecord
    | GapRecord
    | EndRecord
)
_CLASSES: dict[str, type[SurveyRecord]] = {
    "plant": PlantRecord,
    "pose": PoseRecord,
    "outline": OutlineRecord,
    "view": ViewRecord,
    "cover": CoverRecord,
    "tile": TileRecord,
    "tiles": TileCountsRecord,
    "photo": PhotoRecord,
    "spray": SprayRecord,
    "reading": ReadingRecord,
    "frames": FramesRecord,
    "note": NoteRecord,
    "gap": GapRecord,
    "end": EndRecord,
}
_TYPES = {kind: name for name, kind in _CLASSES.items()}


def encode(record: SurveyRecord) -> dict[str, Any]:
    fields = {key: value for key, value in record._asdict().items() if value is not None}
    return {"type": _TYPES[type(record)], **fields}


def decode(line: dict[str, Any] | None) -> SurveyRecord | None:
    """None for a damaged line. The values are not checked."""
    if line is None:
        return None
    try:
        kind = _CLASSES[line["type"]]
        return kind(**{key: line[key] for key in kind._fields if key in line})
    except (KeyError, TypeError):
        return None
