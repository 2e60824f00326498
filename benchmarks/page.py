"""The robot's page beside the whole graph, on a 1080p drive at 30 fps."""

import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from rclpy.serialization import deserialize_message
from weed_msgs.msg import DetectionArray

from benchmarks.graph import publish_poses, running_robot, strip_of
from benchmarks.measure import print_table
from tests.support.browser import PHONE, chromium, open_page
from weed_core.common.topics import DETECTIONS_TOPIC, stamp_ns_of

_FPS, _WARM_UP_FRAMES, _SECONDS = 30, 60, 8
_MAX_AGE_MS, _MIN_RATE_HZ, _MAX_TAP_MS, _MAX_COLOURS_MS = 300, 10, 300, 2000
_NOTE_AGES = """seconds => new Promise((done) => {
    const camera = document.getElementById("camera"), ages = [];
    new MutationObserver(() => {
        const stampMs = camera.dataset.stamp / 1e6;
        requestAnimationFrame(() => ages.push(Date.now() - stampMs));
    }).observe(camera, { attributeFilter: ["data-stamp"] });
    setTimeout(() => done(ages), 1000 * seconds);
})"""


def run(photos: list[Path]) -> bool:
    with (
        tempfile.TemporaryDirectory() as field,
        running_robot(True, strip_of(photos), source="simulated", fps=_FPS) as (graph, _),
        ThreadPoolExecutor(1) as user,
    ):
        page = graph.start("page", page_port=0, page_dir=field)
        results: list[bytes] = []
        graph.node.create_subscription(
            DetectionArray, DETECTIONS_TOPIC, results.append, 100, raw=True
        )
        publish_poses(graph.node)
        url = graph.wait_until(lambda: re.search(r"http://\S+", page.log))[0]
        graph.wait_until(lambda: len(results) > _WARM_UP_FRAMES)

        def during(act: Callable[[], Any]) -> tuple[Any, int]:
            """Its result, and the frames that the graph lost meanwhile."""
            results.clear()
            graph.wait_until((acting := user.submit(act)).done, 120)
            ends = (deserialize_message(results[end], DetectionArray) for end in (0, -1))
            first_ns, last_ns = (stamp_ns_of(message.header) for message in ends)
            return acting.result(), max(
                0, round((last_ns - first_ns) * _FPS / 1e9) + 1 - len(results)
            )

        _, lost_anyway = during(partial(time.sleep, _SECONDS))
        # Chromium draws with the robot's processor, which a phone does not.
        fetched_ms, lost_to_viewer = during(partial(_fetch_pictures, url))
        drawn_ms, lost_to_chromium = during(partial(_watch, url))
        (taps_ms, colours_ms), lost_to_taps = during(partial(_tap, url))

    rows = [
        ["No viewer", "", "", "", lost_anyway],
        [
            "A picture's age, fetched",
            len(fetched_ms) / _SECONDS,
            *_spread(fetched_ms),
            lost_to_viewer,
        ],
        [
            "A picture's age, in Chromium",
            len(drawn_ms) / _SECONDS,
            *_spread(drawn_ms),
            lost_to_chromium,
        ],
        ["A tap's answer", "", *_spread(taps_ms), lost_to_taps],
        ["New colours after a tap", "", *_spread(colours_ms), ""],
    ]
    print_table(
        [f"The page at 1080p{_FPS}", "A second", "Median ms", "Most ms", "Frames lost"], rows
    )
    return (
        len(drawn_ms) >= _MIN_RATE_HZ * _SECONDS
        and max(drawn_ms) < _MAX_AGE_MS
        and max(taps_ms) < _MAX_TAP_MS
        and max(colours_ms) < _MAX_COLOURS_MS
        and lost_to_viewer <= lost_anyway
    )


def _spread(times_ms: list[float]) -> list[float]:
    return [float(np.median(times_ms)), float(max(times_ms))]


def _client(url: str) -> httpx.Client:
    return httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=30)


def _fetch_pictures(url: str) -> list[float]:
    ages_ms, after, end_s = [], "0", time.monotonic() + _SECONDS
    with _client(url) as client:
        while time.monotonic() < end_s:
            if (answer := client.get("picture", params={"after": after})).content:
                after = answer.headers["X-Arrival"]
                ages_ms.append((time.time_ns() - int(answer.headers["X-Stamp"])) / 1e6)
    return ages_ms


def _watch(url: str) -> list[float]:
    with chromium() as browser, open_page(browser, url, **PHONE) as phone:
        phone.wait_for_selector("#camera[data-stamp]")
        return list(phone.evaluate(_NOTE_AGES, _SECONDS))


def _tap(url: str) -> tuple[list[float], list[float]]:
    """Thirty taps on three frames. Which label a plant gets does not change the time."""
    taps_ms, colours_ms, labels = [], [], cycle(["crop", "weed", "weed"])
    with _client(url) as client:
        for _ in range(3):
            key = client.post("freeze").json()["key"]
            for plant in client.get("plants", params={"key": key}).json()["plants"][:10]:
                x, y = plant["outline"][0][:2]
                tap = {"photo": key, "x": x, "y": y, "label": next(labels)}
                start_s = time.perf_counter()
                client.post("tap", json=tap).raise_for_status()
                taps_ms.append(1000 * (time.perf_counter() - start_s))
                if client.get("plants", params={"key": key}).json()["score"]:
                    colours_ms.append(1000 * (time.perf_counter() - start_s))
    return taps_ms, colours_ms
