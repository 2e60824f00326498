"""The web application."""

import time
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from weed_station import SITE
from weed_station.web.api import api_routes
from weed_station.web.downloads import download_routes
from weed_tools.web.app import guarded_app


def create_app(
    engine: Engine,
    *,
    password: str | None,
    receiver_fault: Callable[[], str],
    clock_s: Callable[[], float] = time.time,
) -> FastAPI:
    """`receiver_fault` gives what keeps the station from hearing robots, or an empty text."""
    app = guarded_app(SITE, password, Path(__file__).with_name("static"))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.include_router(api_routes(engine, receiver_fault, clock_s, has_login=password is not None))
    app.include_router(download_routes(engine))

    @app.exception_handler(SQLAlchemyError)
    def report_database(_: Request, error: SQLAlchemyError) -> Response:
        return JSONResponse({"detail": "The station cannot read its database."}, 503)

    return app
