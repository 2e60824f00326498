"""What an ONNX export of Ultralytics' YOLO takes and gives. See docs/reference/model-file.md."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.labels import as_unicode, fold_label
from weed_core.common.roles import ROLES, UNKNOWN
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.frame import Pixels
from weed_core.inference.engine_spec import EngineSpec, Gaps, Shape, relative_gaps
from weed_core.inference.head import Floats, Head, Indices
from weed_core.inference.metadata import FRAMES, NO_ENHANCEMENT, Metadata
from weed_core.inference.network import MAX_FRAME_SIDE_PX, Batch, Network, Outputs

_OUTPUTS_OF_TASK = {"detect": 1, "segment": 2}
_INPUT_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16"}
_PADDING_LEVEL = 114
_MAX_SIDE_PX = 8192
# A head without suppression picks its 300 best anchors, and fails where there are fewer.
_MIN_END_TO_END_SIDE_PX = 128
# Corners, score and class.
_LISTED_COLUMNS = 6
# The model's own "unknown" must not become a weed, and a class of this name never does.
_NAME_FOR_UNKNOWN = "other"
# An engine's boxes are compared above this score, clear of what built-in suppression cuts off.
_TRIED_SCORE = 0.3
_ENGINE_LIMITS = {"scores": 0.05, "boxes": 0.15, "outlines": 0.03}


class Candidates(NamedTuple):
    corners: Floats  # (n, 4): left, top, right and bottom, in the input's pixels
    scores: Floats  # (n, classes)
    coefficients: Floats  # (n, prototypes): a mask is this mix of the prototypes

    def take(self, rows: Indices) -> "Candidates":
        return Candidates(*(column[rows] for column in self))


@dataclass(frozen=True)
class YoloExport:
    names: list[str]  # by class; several classes may share one
    shape: Shape  # (batch, channels, height, width), the largest where it is dynamic
    dtype: str
    step_px: int  # which must divide the input's sides; 0 where they are fixed
    min_side_px: int

    def input_shape(self, height: int, width: int) -> Shape:
        """For a picture that has been reduced to this size."""
        if not self.step_px:
            return self.shape
        sides = (max(side, self.min_side_px) for side in (height, width))
        return *self.shape[:2], *(side + -side % self.step_px for side in sides)

    def metadata(self) -> Metadata:
        """The graph scores its classes itself, so the head is idle and everything is familiar."""
        labels = list(dict.fromkeys(self.names))
        zeros = np.zeros((len(labels), 1), np.float32)
        head = Head(zeros, zeros[:, 0], 1.0, zeros[:1], zeros, np.arange(len(labels)), zeros[:, 0])
        return Metadata(
            labels,
            [UNKNOWN] * len(labels),
            head,
            dict.fromkeys(ROLES, 0.0),
            min(max(self.shape[2:]), MAX_FRAME_SIDE_PX),
            NO_ENHANCEMENT,
            subject=FRAMES,
        )

    def engine_spec(self) -> EngineSpec:
        width = self.shape[3]
        return EngineSpec(
            smallest=self.input_shape(1, 1),
            usual=self.input_shape(min(width * 9 // 16, self.shape[2]), width),
            largest=self.shape,
            probes=partial(_probes, self),
            gaps=partial(_engine_gaps, len(self.names)),
            limits=_ENGINE_LIMITS,
        )


class Letterbox:
    """Frames of one size as the graph's input: scaled to fit, and centred on grey."""

    def __init__(self, export: YoloExport, height: int, width: int) -> None:
        self.frame_shape = height, width
        scale = min(export.shape[2] / height, export.shape[3] / width)
        rows, columns = (max(1, round(side * scale)) for side in self.frame_shape)
        shape = export.input_shape(rows, columns)
        top, left = (shape[2] - rows) // 2, (shape[3] - columns) // 2
        self.size, self.origin = (columns, rows), (left, top)
        self.window = np.s_[top : top + rows, left : left + columns]
        self.batch: Batch = np.full(shape, _PADDING_LEVEL / 255, export.dtype)

    def reduce(self, pixels: Pixels) -> Pixels:
        # Not imaging.resize: the model has learnt from pictures that alias as these do.
        return cv2.resize(pixels, self.size)

    def fill(self, reduced: Pixels) -> Batch:
        """The same array each time. The rest of a fixed batch stays grey."""
        is_grey = self.batch.shape[1] == 1
        planes = [cv2.cvtColor(reduced, cv2.COLOR_BGR2GRAY)] if is_grey else cv2.split(reduced)
        for plane, channel in zip(reversed(planes), self.batch[0], strict=True):
            np.divide(plane, np.float32(255), out=channel[self.window], dtype=np.float32)
        return self.batch

    def to_frame(self, corners: Floats) -> NDArray[np.float64]:
        ends = self.frame_shape[::-1] * 2
        shares = (corners - self.origin * 2) / (self.size * 2)
        return np.asarray(shares.clip(0, 1) * ends)


def is_yolo(properties: Mapping[str, str]) -> bool:
    return {"task", "names", "imgsz"} <= properties.keys()


def read_export(network: Network, properties: Mapping[str, str]) -> YoloExport:
    """Raises ValueError with the reason why it cannot be used."""
    if (task := properties["task"]) not in _OUTPUTS_OF_TASK:
        raise ValueError(f"its task is {task!r}, and only detect and segment are read")
    # Its rows have YOLO's shape and another meaning.
    about = properties.get("head", "") + properties.get("description", "").partition(" model")[0]
    if "rtdetr" in about.lower().replace("-", ""):
        raise ValueError("it is an RT-DETR, and only YOLO is read")
    try:
        export = _describe(network, properties)
    except (ValueError, SyntaxError, TypeError, LookupError, RecursionError) as error:
        raise ValueError("its names, size or input are not as Ultralytics writes them") from error
    try:
        outputs = network.run(np.zeros(export.input_shape(1, 1), export.dtype))
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ValueError("its graph does not run") from error
    if len(outputs) != _OUTPUTS_OF_TASK[task] or not _fits(outputs, len(export.names)):
        shapes = " and ".join(str(output.shape) for output in outputs)
        raise ValueError(f"it gives {shapes}, which is no {task} of {len(export.names)} classes")
    return export


def is_listed(outputs: Outputs) -> bool:
    """A list of final boxes, or else a column for each anchor. Anchors are never that few."""
    return bool(outputs[0].shape[2] == _LISTED_COLUMNS + _prototype_count(outputs))


def candidates_of(outputs: Outputs, classes: int, min_score: float) -> Candidates:
    """Of the batch's first picture."""
    table = outputs[0][0].astype(np.float32, copy=False)
    if is_listed(outputs):
        rows = table[table[:, 4] > min_score]
        scores = rows[:, 4:5] * (rows[:, 5:6].round() == np.arange(classes))
        return Candidates(rows[:, :4], scores, rows[:, _LISTED_COLUMNS:])
    rows = table[:, np.flatnonzero(table[4 : 4 + classes].max(axis=0) > min_score)].T
    centres, halves = rows[:, :2], rows[:, 2:4] / 2
    corners = np.hstack([centres - halves, centres + halves])
    return Candidates(corners, rows[:, 4 : 4 + classes], rows[:, 4 + classes :])


def misfits(corners: Floats, others: Floats) -> Floats:
    """(boxes, others): how far the edges lie apart, in sides. Near 0, that is 1 minus the IoU."""
    sides = np.tile(np.maximum(corners[:, 2:] - corners[:, :2], 1), 2)
    # An edge at a time is several times faster than a third axis.
    edges = zip(corners.T, others.T.copy(), sides.T, strict=True)
    return np.asarray(sum(np.abs(mine[:, None] - its) / side[:, None] for mine, its, side in edges))


def _describe(network: Network, properties: Mapping[str, str]) -> YoloExport:
    def read(key: str, default: str = "") -> Any:
        return ast.literal_eval(properties.get(key, default))

    by_class = read("names")
    names = [as_unicode(str(by_class[index])) for index in range(len(by_class))]
    (port,) = network.session.get_inputs()
    is_dynamic = not all(isinstance(side, int) for side in port.shape[2:])
    usual = 1, 3, *map(int, read("imgsz"))
    shape = [n if isinstance(n, int) else u for n, u in zip(port.shape, usual, strict=True)]
    step_px = int(read("stride", "32"))
    sides_fit = all(0 < step_px <= side <= _MAX_SIDE_PX for side in shape[2:])
    if not (names and sides_fit and shape[1] in (1, 3)):
        raise ValueError
    is_end_to_end = read("end2end", "False") or "YOLOv10" in properties.get("description", "")
    return YoloExport(
        [_NAME_FOR_UNKNOWN if fold_label(name) == UNKNOWN else name for name in names],
        tuple(shape),
        _INPUT_TYPES[port.type],
        step_px if is_dynamic else 0,
        min(_MIN_END_TO_END_SIDE_PX, *shape[2:]) if is_end_to_end else 1,
    )


def _prototype_count(outputs: Outputs) -> int:
    return outputs[1].shape[1] if len(outputs) > 1 else 0


def _fits(outputs: Outputs, classes: int) -> bool:
    if [output.ndim for output in outputs] not in ([3], [3, 4]):
        return False
    return is_listed(outputs) or outputs[0].shape[1] == 4 + classes + _prototype_count(outputs)


def _probes(export: YoloExport) -> list[Batch]:
    """Drawn plants, in two lights and two sizes."""
    pixels = draw_field(1280, 720).pixels
    frames = pixels[:720], pixels[:720, :540] // 2
    boxes = [Letterbox(export, *frame.shape[:2]) for frame in frames]
    return [box.fill(box.reduce(frame)) for box, frame in zip(boxes, frames, strict=True)]


def _engine_gaps(classes: int, expected: Outputs, got: Outputs) -> Gaps:
    """Rounding reorders a list's near ties, so each confident box is compared with its like."""
    gaps = {"scores": [0.0], "boxes": [0.0], "outlines": [0.0]}
    for one, other in ((expected, got), (got, expected)):
        sure, every = candidates_of(one, classes, _TRIED_SCORE), candidates_of(other, classes, 0)
        for corners, scores, _ in zip(*sure, strict=True):
            distances = misfits(corners[None], every.corners)[0]
            steps = np.abs(every.scores - scores).max(axis=1)
            like = np.argsort(distances + steps)[:1]
            gaps["boxes"].append(distances[like].min(initial=1))
            gaps["scores"].append(steps[like].min(initial=1))
    if len(expected) > 1:
        gaps["outlines"] = relative_gaps(expected[1:], got[1:])["outputs"].tolist()
    return {what: np.array([max(values)], np.float32) for what, values in gaps.items()}
