"""What the page asks for. No answer grows with the number of records."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import SQLAlchemyError

from weed_station.schema import runs
from weed_station.web.health import read_health
from weed_station.web.layers import MapLayer
from weed_station.web.overview import read_news, read_overview
from weed_station.web.period import RUNS, START_S, Period, Time, describe
from weed_station.web.plots import read_plots
from weed_station.web.sheets import SheetView, read_map
from weed_station.web.silence import Silences

MAX_LISTED_RUNS = 300
_NEWS_S = 86400  # for a browser that has dismissed none
When = Annotated[Period, Depends()]


def api_routes(
    engine: Engine, receiver_fault: Callable[[], str], clock_s: Callable[[], float], has_login: bool
) -> APIRouter:
    router = APIRouter(prefix="/api")
    silences = Silences(clock_s)
    # A computer with no clock battery can start before the last packet's time, and then pass it.
    with suppress(SQLAlchemyError), engine.connect() as connection:
        read_health(connection, silences, clock_s())

    def answer(read: Callable[..., dict[str, Any]], *arguments: Any) -> Response:
        with engine.connect() as connection:
            return JSONResponse(read(connection, *arguments))

    def read_now(connection: Connection, seen_s: float | None) -> dict[str, Any]:
        changes = func.count(), func.sum(runs.c.version), func.max(START_S)
        *revision, latest_s = connection.execute(select(*changes)).one()
        health = read_health(connection, silences, clock_s())
        heard_s = [robot["heard_s"] for robot in health["robots"] if robot["heard_s"] is not None]
        if seen_s is None or seen_s > clock_s():
            seen_s = clock_s() - _NEWS_S
        return health | {
            "news": read_news(connection, seen_s),
            "receiver_fault": receiver_fault(),
            "now_s": clock_s(),
            "has_login": has_login,
            "latest_s": max(heard_s, default=clock_s()) if latest_s is None else latest_s,
            "runs": list(map(describe, connection.execute(RUNS.limit(MAX_LISTED_RUNS)))),
            # The page asks for the rest again when this changes.
            "revision": str([*revision, sum(robot["packets"] for robot in health["robots"])]),
        }

    @router.get("/now")
    def now(seen_s: Time | None = None) -> Response:
        """`seen_s` is the `heard_s` of the last news that the user has dismissed."""
        return answer(read_now, seen_s)

    @router.get("/overview")
    def overview(period: When) -> Response:
        return answer(read_overview, period)

    @router.get("/map")
    def weed_map(
        period: When, layer: Annotated[MapLayer, Depends()], view: Annotated[SheetView, Depends()]
    ) -> Response:
        return answer(read_map, period, layer, view)

    @router.get("/plots")
    def plots(period: When, robot: Annotated[int, Query(ge=0, lt=2**63)]) -> Response:
        return answer(read_plots, period, robot)

    return router
