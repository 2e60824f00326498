"""The sprayer's values as ROS messages."""

from array import array
from collections import defaultdict

import numpy as np
from weed_msgs.msg import OutlineArray, Spraying, ValveSchedule

from weed_core.common.topics import stamp_ns_of
from weed_core.detection.detections import Polygon
from weed_core.mapping.spray_report import SprayReport, WeedOutcome
from weed_core.spraying.valves import SLOT_S, Schedule, pulses_in
from weed_perception.transport.conversions import header_at


def polygons_of(message: OutlineArray, ids: list[int]) -> list[list[Polygon]]:
    polygons = defaultdict(list)
    for outline in message.outlines:
        if 0 < len(outline.x) == len(outline.y):
            polygons[outline.id].append(np.column_stack([outline.x, outline.y]))
    return [polygons[plant] for plant in ids]


def schedule_message(schedule: Schedule) -> ValveSchedule:
    pulses = pulses_in(schedule.is_on)
    return ValveSchedule(
        header=header_at(schedule.stamp_ns, ""),
        on=schedule.is_on[:, 0].tolist(),
        nozzles=[nozzle for nozzle, _, _ in pulses],
        on_s=[SLOT_S * on for _, on, _ in pulses],
        off_s=[SLOT_S * off for _, _, off in pulses],
    )


def spraying_message(report: SprayReport, frame_id: str) -> Spraying:
    return Spraying(
        header=header_at(report.stamp_ns, frame_id),
        dry_run=report.is_dry_run,
        flow_l_min=report.flow_l_min,
        open_s=report.open_s,
        blanket_s=report.blanket_s,
        patches=array("d", report.patches.tobytes()),
        ids=[weed.id for weed in report.weeds],
        labels=[weed.label for weed in report.weeds],
        outcomes=[weed.outcome for weed in report.weeds],
        x=[weed.position.real for weed in report.weeds],
        y=[weed.position.imag for weed in report.weeds],
    )


def report_of(message: Spraying) -> SprayReport:
    positions = map(complex, message.x, message.y)
    return SprayReport(
        stamp_ns_of(message.header),
        message.dry_run,
        message.flow_l_min,
        message.open_s,
        message.blanket_s,
        np.frombuffer(message.patches, complex, len(message.patches) // 8 * 4).reshape(-1, 4),
        list(map(WeedOutcome, message.ids, message.labels, positions, message.outcomes)),
    )
