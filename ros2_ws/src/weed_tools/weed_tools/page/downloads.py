"""A run's report and map, the taps with their photos, and the model that they teach."""

import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_core.common.labels import as_file_name, as_unicode
from weed_core.runs.reading import read_survey
from weed_tools.page.galleries import key_of
from weed_tools.page.tap_book import LABELS_FILE, TAPS_FILE, TapBook
from weed_tools.page.tutor import Tutor
from weed_tools.teaching.taps import write_taps

_CELL_M = 1.0


def download_routes(book: TapBook, tutor: Tutor, runs: Callable[[], list[Path]]) -> APIRouter:
    router, one_at_a_time = APIRouter(), threading.Lock()

    def download(name: str, write: Callable[[Path], object]) -> Response:
        if not one_at_a_time.acquire(blocking=False):
            raise WeedscoutError("another file is being made: try again in a moment")
        try:
            scratch = tempfile.TemporaryDirectory()  # if `write` fails, it goes with its object
            write(path := Path(scratch.name, name))
        finally:
            one_at_a_time.release()
        return FileResponse(path, filename=name, background=BackgroundTask(scratch.cleanup))

    @router.get("/api/runs")
    def list_runs() -> list[dict[str, str]]:
        return [{"key": key_of(run), "name": as_unicode(run.name)} for run in runs()]

    @router.get("/download/run.{suffix}")
    def run_map(suffix: Literal["html", "gpkg", "geojson", "csv"], run: str) -> Response:
        if not (folder := next((path for path in runs() if key_of(path) == run), None)):
            raise WeedscoutError("that run is no longer there")
        name = f"{as_file_name(as_unicode(folder.name))}.{suffix}"
        return download(name, lambda path: _write_map(folder, path))

    @router.get("/download/taps.zip")
    def taps() -> Response:
        return download("taps.zip", lambda path: _write_archive(book, path))

    @router.get("/download/field.onnx")
    def model() -> Response:
        return download("field.onnx", tutor.save)

    return router


def _write_map(run: Path, path: Path) -> None:
    with needs_extra("map"):
        from weed_tools.export.formats import Request
        from weed_tools.export.merging import merge

    Request([path], _CELL_M, [], 0, None).write(merge([read_survey(run)]), path)


def _write_archive(book: TapBook, path: Path) -> None:
    if not (taps := book.taps()):
        raise WeedscoutError("there are no taps yet")
    photos = dict.fromkeys(tap.path for tap in taps)
    names = {photo: f"photos/{n:03d}-{as_unicode(photo.name)}" for n, photo in enumerate(photos, 1)}
    table = path.with_name(TAPS_FILE)
    write_taps(table, [tap._replace(path=path.parent / names[tap.path]) for tap in taps])
    labels = book.folder / LABELS_FILE
    files = {table: TAPS_FILE, **({labels: LABELS_FILE} if labels.exists() else {}), **names}
    # A robot without a clock dates its files before 1980.
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file, name in files.items():
            archive.write(file, name)
