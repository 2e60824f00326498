"""The rows as tables, as JSON and as a chart."""

import json
import os
import platform
import re
from dataclasses import asdict
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

import weed_core
from benchmarks.measure import print_table
from benchmarks.peers.contest import Row
from benchmarks.peers.environment import OUT, Peers

_VERDICTS = {True: "met", False: "MISSED", None: ""}


def report(peers: Peers, rows: list[Row], name: str, **facts: object) -> bool:
    """Whether no target is missed."""
    titles = "Task", "Plants", "Peer", "Ours ms", "Peer ms", "Times faster", "By CPU time", "Target"
    print_table([*titles, "Doubt", "The peer's form"], [_speed_cells(row) for row in rows])
    if scored := [row for row in rows if row.f1]:
        print_table(["Task", "Peer", "F1 %", "Target"], [_f1_cells(row) for row in scored])
    counted = {row.task: row.counts for row in rows if row.counts}
    if counted:
        print_table(
            ["Task", "Keyframes %", "Counted", "From every frame", "Difference %", "Within 3%"],
            [
                [
                    task,
                    100 * c.keyframe_share,
                    c.plants,
                    c.from_every_frame,
                    100 * c.difference,
                    _VERDICTS[c.met],
                ]
                for task, c in counted.items()
            ],
        )

    versions = {
        "weedscout": weed_core.__version__,
        "python": platform.python_version(),
        **{module.__name__: module.__version__ for module in (cv2, np, onnxruntime)},
    }
    document = {
        "format": 1,
        "date": date.today().isoformat(),
        "cpu": _describe_cpu(),
        "versions": {"ours": versions, "peers": peers("networks.versions")},
        **facts,
        "rows": [asdict(row) | {"met": row.met, "doubt": row.doubt} for row in rows],
    }
    results, chart = OUT / f"{name}.json", OUT / f"{name}.png"
    results.write_text(json.dumps(document, indent=2) + "\n")
    peers("chart.draw", results, chart)
    print(f"\nWrote {os.path.relpath(results)} and {os.path.relpath(chart)}")
    is_missed = any(False in (row.met, row.f1_met) for row in rows)
    return not is_missed and all(counts.met for counts in counted.values())


def _speed_cells(row: Row) -> list[object]:
    least, most = row.times_faster_range
    return [
        row.task,
        float(row.plants) if row.plants is not None else "",
        row.peer,
        f"{row.ours_ms:.2f}",
        f"{row.peer_ms:.2f}",
        f"{row.times_faster:.2f} ({least:.2f} to {most:.2f})",
        f"{row.times_faster_by_cpu:.2f}",
        f"{row.target}: {_VERDICTS[row.met]}" if row.target else "",
        row.doubt,
        next(iter(row.forms_ms), ""),
    ]


def _f1_cells(row: Row) -> list[object]:
    scores = ", ".join(f"{who} {100 * f1:.1f}" for who, f1 in row.f1.items())
    return [row.task, row.peer, scores, _VERDICTS[row.f1_met]]


def _describe_cpu() -> dict[str, object]:
    """Virtual machines give one name to several generations, which their features tell apart."""
    text = Path("/proc/cpuinfo").read_text()
    names = re.findall(r"^(?:model name|Model)\s*: (.*)", text, re.MULTILINE)
    features = re.findall(r"\b(?:avx2|avx512f|avx\w*_vnni|\w*bf16|amx_int8|asimddp|i8mm)\b", text)
    return {"name": names[0] if names else platform.machine(), "features": sorted(set(features))}
