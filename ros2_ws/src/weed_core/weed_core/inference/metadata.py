"""What a model file holds besides its graph, and its JSON. See docs/reference/model-file.md."""

import base64
import json
from dataclasses import dataclass

import numpy as np

from weed_core.common.labels import as_unicode
from weed_core.common.roles import CROP, ROLES, UNKNOWN, WEED
from weed_core.imaging.enhance import ENHANCERS
from weed_core.inference.head import Floats, Head

METADATA_KEY = "weedscout"
FORMAT_VERSION = 3

# What the graph is shown: photos of single plants, tiles of a frame, or whole frames.
PLANTS, TILES, FRAMES = SUBJECTS = ("plants", "tiles", "frames")

MIN_SCORE = {CROP: 0.0, WEED: 0.5, UNKNOWN: 0.0}
NO_ENHANCEMENT = "none"

_SQUARE, _WITH_ISOLATED = _PREPROCESSINGS = "bgr8_square", "bgr8_square_and_isolated"
_INPUT_SIZES = range(16, 1025)


class NewerFormatError(ValueError):
    pass


@dataclass(frozen=True)
class Metadata:
    labels: list[str]
    roles: list[str]
    head: Head
    min_score: dict[str, float]  # by role: less probable guesses are reported as unknown
    input_size: int  # for frames, the side of a square with as many pixels
    enhancement: str
    credit: str = ""
    subject: str = PLANTS
    isolates_plant: bool = False  # it also looks at the plant alone, and averages the embeddings

    def __post_init__(self) -> None:
        if not len(set(self.labels)) == len(self.labels) == len(self.roles) == len(self.head.bias):
            raise ValueError("labels, roles and head differ in number")
        if not all(isinstance(label, str) and label != UNKNOWN for label in self.labels):
            raise ValueError(f"labels must be text other than {UNKNOWN!r}")
        if not set(self.roles) <= set(self.min_score) <= set(ROLES):
            raise ValueError(f"each role must be one of {', '.join(ROLES)} and have a min_score")
        if self.input_size not in _INPUT_SIZES:
            raise ValueError(f"input size {self.input_size!r} is out of range")
        if self.enhancement not in (*ENHANCERS, NO_ENHANCEMENT):
            raise ValueError(f"there is no enhancement called {self.enhancement!r}")
        if self.subject not in SUBJECTS:
            raise ValueError(f"there is no subject called {self.subject!r}")
        # A run or a lesson may give a class a role that the model had no use for.
        object.__setattr__(self, "min_score", MIN_SCORE | self.min_score)


def to_json(metadata: Metadata) -> str:
    head = metadata.head
    needs_newer_reader = metadata.subject == FRAMES or metadata.isolates_plant or head.pull
    return json.dumps(
        {
            "format_version": FORMAT_VERSION if needs_newer_reader else 2,
            "subject": metadata.subject,
            "input_size": metadata.input_size,
            "preprocessing": _WITH_ISOLATED if metadata.isolates_plant else _SQUARE,
            "enhancement": metadata.enhancement,
            "labels": metadata.labels,
            "roles": metadata.roles,
            "min_score": metadata.min_score,
            "credit": metadata.credit,
            "head": {
                "weights": _pack(head.weights),
                "bias": head.bias.tolist(),
                "temperature": head.temperature,
                "projection": _pack(head.projection),
                "centres": _pack(head.centres),
                "centre_classes": head.centre_classes.tolist(),
                "max_distance": head.max_distance.tolist(),
                "origin": None if head.origin is None else head.origin.tolist(),
                "pull": head.pull,
            },
        }
    )


def from_json(text: str) -> Metadata:
    """Raises ValueError for anything that is not valid metadata."""
    try:
        fields = json.loads(text)
        if fields["format_version"] > FORMAT_VERSION:
            raise NewerFormatError(f"its format is version {fields['format_version']}")
        if fields["preprocessing"] not in _PREPROCESSINGS:
            raise ValueError(f"there is no preprocessing called {fields['preprocessing']!r}")
        head = fields["head"]
        # In version 1, each class has one centre.
        is_first = fields["format_version"] == 1
        owners = np.array(range(len(head["bias"])) if is_first else head["centre_classes"], np.intp)
        centres = _unpack(head["centres"], len(owners))
        return Metadata(
            labels=list(map(as_unicode, fields["labels"])),
            roles=fields["roles"],
            head=Head(
                weights=_unpack(head["weights"], len(head["bias"])),
                bias=np.array(head["bias"], np.float32),
                temperature=float(head["temperature"]),
                projection=_unpack(head["projection"], centres.shape[1]),
                centres=centres,
                centre_classes=owners,
                max_distance=np.array(head["max_distance"], np.float32),
                origin=None if head.get("origin") is None else np.array(head["origin"], np.float32),
                pull=float(head.get("pull", 0)),
            ),
            min_score={role: float(score) for role, score in fields["min_score"].items()},
            input_size=int(fields["input_size"]),
            enhancement=fields["enhancement"],
            credit=fields["credit"],
            subject=fields["subject"],
            isolates_plant=fields["preprocessing"] == _WITH_ISOLATED,
        )
    except KeyError as error:
        raise ValueError(f"{error} is missing") from error
    except (TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from error


def _pack(rows: Floats) -> str:
    return base64.b64encode(rows.astype("<f4").tobytes()).decode()


def _unpack(text: str, rows: int) -> Floats:
    return np.frombuffer(base64.b64decode(text, validate=True), "<f4").reshape(rows, -1)
