"""The page's web application, with a robot or without one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.labels import as_unicode
from weed_core.common.run_files import RUN_FILE
from weed_tools.page import LABEL_SITE, ROBOT_SITE
from weed_tools.page.downloads import download_routes
from weed_tools.page.galleries import Gallery, RobotGallery, runs_in
from weed_tools.page.robot import LiveRobot
from weed_tools.page.robot_routes import robot_routes, robot_state
from weed_tools.page.swapping import ModelSwapper
from weed_tools.page.tap_book import TapBook
from weed_tools.page.teach_routes import teach_routes
from weed_tools.page.tutor import Tutor
from weed_tools.web.app import guarded_app
from weed_tools.web.website import Website


def label_app(
    place: Path, photos: list[Path], book: TapBook, model: str, password: str | None
) -> FastAPI:
    runs = [place.absolute()] if (place / RUN_FILE).is_file() else []
    parts = book, Gallery(book, photos), Tutor(book, model)
    return _app(LABEL_SITE, password, *parts, runs.copy, lambda: None)


def robot_app(
    robot: LiveRobot, book: TapBook, swapper: ModelSwapper, password: str | None
) -> FastAPI:
    def runs() -> list[Path]:
        # Without a clock, the run that is being driven need not look the newest.
        earlier = runs_in(robot.runs_folder) if robot.runs_folder else []
        return [*dict.fromkeys(filter(None, [robot.run, *earlier]))]

    parts = book, RobotGallery(book, runs), Tutor(book)
    app = _app(ROBOT_SITE, password, *parts, runs, partial(robot_state, robot, swapper))
    app.include_router(robot_routes(robot, *parts, swapper))
    return app


def _app(
    site: Website,
    password: str | None,
    book: TapBook,
    gallery: Gallery,
    tutor: Tutor,
    runs: Callable[[], list[Path]],
    robot: Callable[[], dict[str, Any] | None],
) -> FastAPI:
    app = guarded_app(site, password, Path(__file__).with_name("static"))
    app.include_router(teach_routes(book, gallery, tutor))
    app.include_router(download_routes(book, tutor, runs))

    @app.get("/api/state")
    def state() -> Response:
        about = {"revision": book.revision, "has_login": password is not None}
        return JSONResponse(about | {"robot": robot()})

    @app.exception_handler(WeedscoutError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": as_unicode(describe(error))}, 409)

    return app
