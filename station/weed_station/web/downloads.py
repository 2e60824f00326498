"""Files that are written as they are sent."""

import re
import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection, Engine
from starlette.types import Receive, Scope, Send

from weed_station.web import tables
from weed_station.web.cell_features import cells_geojson
from weed_station.web.layers import MapLayer
from weed_station.web.period import LAST_S, Period

# Each holds a connection for as long as it takes, and the receiver must still get one.
MAX_DOWNLOADS = 4
# The browser's offset is today's, and summer time may have moved a day's ends since.
_SUMMER_TIME_S = 7200


class _Download(StreamingResponse):
    held: ExitStack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.held:
            await super().__call__(scope, receive, send)


def download_routes(engine: Engine) -> APIRouter:
    router = APIRouter(prefix="/download")
    turns = threading.Semaphore(MAX_DOWNLOADS)

    @router.get("/{name}")
    def download(
        name: str,
        period: Annotated[Period, Depends()],
        layer: Annotated[MapLayer, Depends()],
        utc_offset_s: Annotated[int, Query(ge=-86400, le=86400)] = 0,
    ) -> Response:
        writers: dict[str, Callable[[Connection, Period], Generator[str, None, None]]] = {
            "totals.csv": tables.totals_csv,
            "alerts.csv": tables.alerts_csv,
            "readings.csv": tables.readings_csv,
            "plants.csv": tables.plants_csv,
            "cells.geojson": partial(cells_geojson, layer=layer),
        }
        if name not in writers:
            raise HTTPException(404, f"the downloads are {', '.join(writers)}")
        if not turns.acquire(blocking=False):
            raise HTTPException(429, f"{MAX_DOWNLOADS} downloads are running; wait for one to end")
        with ExitStack() as held:
            held.callback(turns.release)
            connection = held.enter_context(engine.connect())
            stem, suffix = name.split(".")
            words = [layer.role, layer.label or ""] if stem == "cells" else []
            words += _period_words(connection, period, utc_offset_s)
            file_name = "-".join(re.findall(r"[A-Za-z0-9]+", " ".join([stem, *words])))[:150]
            parts = writers[name](connection, period)
            # Until the first part is written, a failure can still be answered as one.
            response = _Download(
                chain([next(parts)], parts),
                media_type="text/csv" if name.endswith(".csv") else "application/geo+json",
                headers={
                    "Content-Disposition": f'attachment; filename="weedscout-{file_name}.{suffix}"'
                },
            )
            held.callback(parts.close)
            response.held = held.pop_all()
        return response

    return router


def _period_words(connection: Connection, period: Period, utc_offset_s: int) -> list[str]:
    """Refuses a run that does not exist."""
    if period.run is not None:
        run = period.chosen_run(connection)
        return [tables.utc(run.start_s + utc_offset_s)[:10], run.robot_name or "", f"run {run.run}"]
    ends_s = {period.from_s: _SUMMER_TIME_S, period.to_s: -_SUMMER_TIME_S}
    days = (
        tables.utc(s + utc_offset_s + inward_s)[:10]
        for s, inward_s in ends_s.items()
        if abs(s) < LAST_S
    )
    return [" to ".join(sorted(set(days))) or "all time"]
