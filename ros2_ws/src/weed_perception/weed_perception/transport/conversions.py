"""weed_core's values as ROS messages."""

import math
import time
from array import array
from dataclasses import asdict
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, PointStamped
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from weed_msgs.msg import (
    Cover,
    Detection,
    DetectionArray,
    FrameQuality,
    LinkStatus,
    Outline,
    OutlineArray,
    Plant,
    Suspect,
)

from weed_core.common.health import Report
from weed_core.common.topics import stamp_ns_of
from weed_core.config.settings import build, fields_of
from weed_core.detection.detections import Detections, FrameWindow
from weed_core.geometry.mounting import Mounting
from weed_core.imaging.enhance.quality import Quality
from weed_core.imaging.frame import Frame
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.cover import CoverGrid, cover_grid
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.plant import Plant as CountedPlant
from weed_core.telemetry.robot import RobotLink
from weed_core.telemetry.sender import Figures
from weed_core.telemetry.transceiver import HOUR_S


def header_of(frame: Frame) -> Header:
    return header_at(frame.stamp_ns, frame.frame_id)


def header_at(stamp_ns: int, frame_id: str) -> Header:
    return Header(stamp=Time(nanoseconds=stamp_ns).to_msg(), frame_id=frame_id)


def image_message(frame: Frame) -> Image:
    height, width = frame.pixels.shape[:2]
    # rclpy takes an array of bytes whole, and checks any other sequence item by item.
    data = array("B")
    data.frombytes(frame.pixels.reshape(-1).data)
    return Image(
        header=header_of(frame),
        height=height,
        width=width,
        encoding="bgr8",
        step=3 * width,
        data=data,
    )


def detections_message(frame: Frame, detections: Detections) -> DetectionArray:
    height, width = frame.pixels.shape[:2]
    return DetectionArray(
        header=header_of(frame),
        image_width=width,
        image_height=height,
        window=detections.window or (0, 0, 0, 0),
        detections=[
            Detection(
                id=plant,
                label=label,
                role=role,
                score=score,
                settled=plant not in detections.unsettled,
                x=x,
                y=y,
                width=w,
                height=h,
                area=round(area),
            )
            for (plant, label, role, score, (x, y, w, h)), area in zip(
                detections, detections.areas_px.tolist(), strict=True
            )
        ],
        tiles=detections.are_tiles,
        photo=frame.is_photo,
        still=detections.is_still,
        carried=detections.is_carried,
        fault=detections.fault,
        cover=_cover_message(cover_grid(detections)),
    )


def outlines_message(header: Header, detections: Detections) -> OutlineArray:
    return OutlineArray(
        header=header,
        outlines=[
            Outline(id=plant, x=array("i", xs), y=array("i", ys))
            for index, plant in enumerate(detections.ids.tolist())
            for xs, ys in (polygon.T.tolist() for polygon in detections.polygons(index))
        ],
    )


def _cover_message(grid: CoverGrid | None) -> Cover:
    if grid is None:
        return Cover()
    labels, roles = zip(*grid.kinds, strict=True)
    rows, columns = grid.cells.shape
    shares = np.bincount(grid.cells.ravel(), minlength=len(labels)) / grid.cells.size
    return Cover(
        labels=labels,
        roles=roles,
        shares=array("f", shares.tolist()),
        rows=rows,
        columns=columns,
        cells=array("H", grid.cells.tobytes()),
    )


def _cover_grid_of(message: Cover) -> CoverGrid | None:
    if not message.cells:
        return None
    cells = np.frombuffer(message.cells, np.uint16).reshape(message.rows, message.columns)
    return CoverGrid(list(zip(message.labels, message.roles, strict=True)), cells)


def frame_detections_of(message: DetectionArray) -> FrameDetections:
    found = message.detections
    detections = Detections(
        np.array([d.id for d in found], np.int64),
        np.array([(d.x, d.y, d.width, d.height) for d in found], np.int32).reshape(-1, 4),
        [Prediction(d.label, d.role, d.score) for d in found],
        frozenset(d.id for d in found if not d.settled),
        are_tiles=message.tiles,
        is_still=message.still,
        is_carried=message.carried,
        fault=message.fault,
        window=FrameWindow(*map(int, message.window)) if any(message.window) else None,
    )
    size = message.image_width, message.image_height
    cover = _cover_grid_of(message.cover)
    return FrameDetections(stamp_ns_of(message.header), size, detections, message.photo, cover)


def mounting_of(message: Any) -> Mounting:
    return build(Mounting, {f.name: getattr(message, f.name) for f in fields_of(Mounting)})


def plant_message(found: CountedPlant, frame_id: str) -> Plant:
    values = {name.removesuffix("_m"): value for name, value in found._asdict().items()}
    header = header_at(values.pop("stamp_ns"), frame_id)
    position = PointStamped(header=header, point=Point(x=found.x, y=found.y))
    return Plant(header=header, position=position, **values)


def suspect_message(header: Header, detection: Detection, jpeg: bytes) -> Suspect:
    return Suspect(header=header, detection=detection, jpeg=array("B", jpeg))


def quality_message(frame: Frame, quality: Quality) -> FrameQuality:
    defects = dict.fromkeys(quality.defects, True)
    return FrameQuality(header=header_of(frame), **asdict(quality), **defects)


def link_message(header: Header, link: RobotLink | None) -> LinkStatus:
    figures = link.figures if link else Figures()
    _, rssi_dbm, snr_db = figures.last_answer or (b"", math.nan, math.nan)
    return LinkStatus(
        header=header,
        enabled=link is not None,
        fault=link.fault if link else "",
        sent=figures.sent,
        acknowledged=figures.acknowledged,
        answer_age_s=time.monotonic() - figures.last_answer_s,
        rssi_dbm=float(rssi_dbm),
        snr_db=float(snr_db),
        waiting_records=figures.waiting_records,
        waiting_blocks=figures.waiting_blocks,
        airtime_used_s=figures.airtime_used_s,
        airtime_allowed_s=link.plan.duty_cycle * HOUR_S if link else 0.0,
    )


def status_message(name: str, report: Report, more: dict[str, object]) -> DiagnosticStatus:
    values = {
        "frames": report.frames,
        "rate_hz": f"{report.rate_hz:.1f}",
        "delay_ms": f"{report.delay_ms:.1f}",
        "dropped": report.dropped,
        "refused": report.refused,
        **more,
    }
    return DiagnosticStatus(
        level=bytes([report.level]),
        name=name,
        message=report.message,
        hardware_id="weedscout",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
