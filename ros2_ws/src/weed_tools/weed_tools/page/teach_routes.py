"""What the Teach tab asks for."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import as_unicode
from weed_core.common.roles import is_background
from weed_core.detection.detections import Polygon
from weed_tools.page.galleries import Gallery, key_of
from weed_tools.page.tap_book import TapBook
from weed_tools.page.tutor import Tutor
from weed_tools.teaching.tap_teaching import evenly
from weed_tools.teaching.taps import Tap

_PHOTOS_FOR_DOUBTS, _MAX_PX = 24, 10**6
Coordinate = Annotated[int, Query(ge=0, le=_MAX_PX)]


class TapRequest(BaseModel):
    photo: str
    x: int = Field(ge=0, le=_MAX_PX)
    y: int = Field(ge=0, le=_MAX_PX)
    label: str


class LabelRequest(BaseModel):
    label: str
    is_crop: bool


def teach_routes(book: TapBook, gallery: Gallery, tutor: Tutor) -> APIRouter:
    router = APIRouter(prefix="/api")

    def tap_of(asked: TapRequest) -> Tap:
        return Tap(gallery.hold(gallery.find(asked.photo)), asked.x, asked.y, asked.label)

    @router.get("/field")
    def field() -> Response:
        revision, taps = book.revision, book.taps()
        counts = Counter(tap.label for tap in taps)
        labels = [
            {"label": label, "role": role, "taps": counts[label]}
            for label, role in book.roles().items()
        ]
        photos = [{"key": key_of(path), "name": as_unicode(path.name)} for path in gallery.listed()]
        described = [_described(tap) for tap in taps]
        return JSONResponse(
            {"revision": revision, "labels": labels, "taps": described, "photos": photos}
        )

    @router.get("/photo")
    def photo(key: str) -> Response:
        shown = tutor.shown(gallery.hold(gallery.find(key)))
        size = {"X-Size": "{}x{}".format(*shown.size)}
        return Response(shown.jpeg(), headers=size, media_type="image/jpeg")

    @router.get("/close-up")
    def close_up(key: str, x: Coordinate, y: Coordinate) -> Response:
        shown = tutor.shown(gallery.hold(gallery.find(key)))
        return Response(shown.close_up(x, y), media_type="image/jpeg")

    @router.get("/plants")
    def plants(key: str) -> Response:
        found, verdict = tutor.plants(gallery.hold(gallery.find(key)))
        listed = [{"role": plant.role, "outline": _listed(plant.outline)} for plant in found]
        return JSONResponse(verdict | {"plants": listed})

    @router.get("/doubts")
    def doubts() -> Response:
        photos = []
        for path in evenly(gallery.listed(), _PHOTOS_FOR_DOUBTS):
            with suppress(WeedscoutError, FileNotFoundError):  # it is named when it is opened
                tutor.outline(Tap(gallery.hold(path), 0, 0))
                photos.append(path)
        return JSONResponse(
            [_described(tap) | {"role": role} for tap, role in tutor.doubts(photos)]
        )

    @router.post("/label")
    def add_label(asked: LabelRequest) -> Response:
        return JSONResponse({"label": book.add_label(asked.label, asked.is_crop)})

    @router.post("/tap")
    def add_tap(asked: TapRequest) -> Response:
        outline = tutor.outline(tap := tap_of(asked))
        if not (outline or is_background(tap.label)):
            raise WeedscoutError("no plant is there: zoom in, and tap on a leaf")
        return JSONResponse({"tap": _described(book.add(tap)), "outline": _listed(outline)})

    @router.post("/erase")
    def erase_tap(asked: TapRequest) -> Response:
        book.remove(tap_of(asked))
        return JSONResponse({})

    return router


def _described(tap: Tap) -> dict[str, Any]:
    return {"photo": key_of(tap.path), "x": tap.x, "y": tap.y, "label": tap.label}


def _listed(outline: Sequence[Polygon]) -> list[list[int]]:
    return [polygon.ravel().tolist() for polygon in outline]
