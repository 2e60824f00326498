"""What only a running robot can answer: its picture, its state and its controls."""

import secrets
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import fresh_folder
from weed_core.common.labels import as_unicode
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_tools.page.galleries import RobotGallery, key_of
from weed_tools.page.remedies import problems_in
from weed_tools.page.robot import LiveRobot, ModelChoice
from weed_tools.page.swapping import ModelSwapper
from weed_tools.page.tap_book import TapBook
from weed_tools.page.tutor import Tutor

_PICTURE_WAIT_S, _FREEZE_WAIT_S, _CONFIRMING_S = 1.0, 6.0, 30.0


class ArmingLock:
    """Arming takes two requests, so one that Wi-Fi has held up cannot overtake a disarming."""

    def __init__(self, robot: LiveRobot) -> None:
        self._robot, self._lock = robot, threading.Lock()
        self._ticket, self._ends_s = "", 0.0

    def ticket(self) -> str:
        with self._lock:
            self._ticket, self._ends_s = secrets.token_urlsafe(), time.monotonic() + _CONFIRMING_S
            return self._ticket

    def arm(self, ticket: str) -> None:
        with self._lock:
            if ticket != self._ticket or time.monotonic() >= self._ends_s:
                raise WeedscoutError("the confirmation came too late: press Arm again")
            self._ends_s = 0.0
            self._robot.set_armed(True)

    def disarm(self) -> None:
        with self._lock:
            self._ends_s = 0.0
            self._robot.set_armed(False)


def robot_state(robot: LiveRobot, swapper: ModelSwapper) -> dict[str, Any]:
    reports = robot.reports.copy()

    def number(node: str, key: str) -> float | None:
        report = reports.get(node)
        is_known = report and not report.is_stale and key in report.values
        return float(report.values[key]) if report and is_known else None

    sprayer = {key: number("sprayer", key) for key in ("armed", "dry_run")}
    quality = robot.quality
    return {
        "problems": [problem._asdict() for problem in problems_in(reports)],
        "is_paused": bool(number("classifier", "paused")),
        "rate_hz": number("classifier", "rate_hz"),
        "speed_m_s": number("mapper", "speed_m_s"),
        "counts": {r: number("mapper", f"run_{r}") for r in (WEED, CROP, SUSPECTED, UNKNOWN)},
        "quality": quality and asdict(quality) | {"defects": quality.defects},
        "sprayer": sprayer if robot.has_sprayer or "sprayer" in reports else None,
        "run": robot.run and as_unicode(robot.run.name),
        "model": _name_of(robot.choice),
        "previous_model": _name_of(swapper.previous),
    }


def robot_routes(
    robot: LiveRobot, book: TapBook, gallery: RobotGallery, tutor: Tutor, swapper: ModelSwapper
) -> APIRouter:
    router, arming = APIRouter(prefix="/api"), ArmingLock(robot)

    @router.get("/picture")
    def picture(after: int = 0, is_full_size: bool = False) -> Response:
        feed = robot.stills if is_full_size else robot.preview
        if not (newest := feed.next(after, _PICTURE_WAIT_S)):
            return Response(status_code=204)
        headers = {"X-Arrival": str(newest.arrival_ns), "X-Stamp": str(newest.stamp_ns)}
        return Response(newest.jpeg, headers=headers, media_type="image/jpeg")

    @router.post("/freeze")
    def freeze() -> dict[str, str]:
        if not (still := robot.stills.next(0, _FREEZE_WAIT_S)):
            raise WeedscoutError("no picture is coming from the camera")
        return {"key": key_of(gallery.add(still.jpeg))}

    @router.post("/new-run")
    def new_run() -> None:
        robot.start_new_run()

    @router.post("/pause")
    def pause(is_paused: Annotated[bool, Body(embed=True)]) -> None:
        robot.set_paused(is_paused)

    @router.post("/ask-to-arm")
    def ask_to_arm() -> dict[str, str]:
        return {"ticket": arming.ticket()}

    @router.post("/arm")
    def arm(ticket: Annotated[str, Body(embed=True)]) -> None:
        arming.arm(ticket)

    @router.post("/disarm")
    def disarm() -> None:
        arming.disarm()

    @router.post("/use-model")
    def use_model() -> dict[str, list[str]]:
        return {"unwatched": swapper.use_new(tutor)}

    @router.post("/go-back")
    def go_back() -> None:
        swapper.go_back()

    @router.post("/new-field")
    def new_field() -> dict[str, str]:
        book.move_to(kept := fresh_folder(book.folder / "earlier" / "field"), gallery.folder)
        return {"kept_in": as_unicode(str(kept))}

    return router


def _name_of(choice: ModelChoice | None) -> str | None:
    return choice and as_unicode(Path(choice.model).stem or "untaught")
