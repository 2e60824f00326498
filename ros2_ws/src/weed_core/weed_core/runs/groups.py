"""Putting a run's unnamed plants into folders of like ones, each with a contact sheet."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from weed_core.common.errors import BadImageError
from weed_core.common.run_files import PLANTS, SHEETS, UNNAMED
from weed_core.config.defaults import BACKBONE
from weed_core.detection.classifier import both_looks
from weed_core.detection.main_plant import MainPlantFinder, outlined_plant
from weed_core.imaging.photos import is_clutter, is_photo, read_photo, write_photo
from weed_core.inference.head import Floats
from weed_core.inference.model import Model
from weed_core.inference.prepare import Preparer
from weed_core.runs.contact_sheet import contact_sheet
from weed_core.runs.folders import awaits_name, is_unnamed
from weed_core.runs.likeness import sort_by_likeness
from weed_core.runs.lineage import teaching_advice


class Grouper:
    """It looks at each photo as it comes, on a thread of its own, so that a run ends quickly."""

    def __init__(self, run: Path) -> None:
        self._plants, self._sheets = run / PLANTS, run / SHEETS
        self._worker = ThreadPoolExecutor(1)
        self._points: dict[Path, Future[Floats | None]] = {}

    def expect(self, photo: Path) -> None:
        if photo not in self._points:
            self._points[photo] = self._worker.submit(self._describe, photo)

    def group(self, groups: int | None = None) -> str:
        """Says what there is to name. Folders that the user has named stay as they are."""
        folders = [folder for folder in self._waiting_folders() if is_unnamed(folder.name)]
        photos = [photo for folder in folders for photo in _photos_in(folder)]
        for photo in photos:
            self.expect(photo)
        points = {p: point for p in photos if (point := self._points[p].result()) is not None}
        self._worker.shutdown(cancel_futures=True)
        readable = list(points)
        sorted_out = sort_by_likeness(np.stack([*points.values()]), groups) if points else []

        members = {}
        for number, indices in enumerate(sorted_out, 1):
            (folder := self._plants / f"{UNNAMED}-{number:02d}").mkdir(exist_ok=True)
            members[folder] = [_move(readable[index], folder) for index in indices]
        for folder in set(folders) - set(members):
            (self._sheets / f"{folder.name}.jpg").unlink(missing_ok=True)
            with suppress(OSError):  # it holds something of the user's
                folder.rmdir()
        for folder in self._waiting_folders():
            if folder in members or not is_unnamed(folder.name):
                self._write_sheet(folder.name, members.get(folder) or _photos_in(folder))
        if not members:
            return ""
        return (
            f"{len(points)} unknown or doubtful plant(s) are in {len(members)} group(s) in "
            f"{self._plants}; {self._sheets} shows them. {teaching_advice(self._plants.parent)}"
        )

    @cached_property
    def _backbone(self) -> tuple[Model, Preparer]:
        # The run's own model has learnt to ignore whatever does not tell its species apart.
        model = Model(BACKBONE, threads=1)
        return model, Preparer(model.metadata.input_size, model.metadata.enhancement)

    @cached_property
    def _find_plant(self) -> MainPlantFinder:
        return MainPlantFinder()

    def _describe(self, photo: Path) -> Floats | None:
        """None for a photo that has made room for another, or that a power cut left empty."""
        model, prepare = self._backbone
        try:
            picture = read_photo(photo)
            plant = outlined_plant(photo, picture)
        except BadImageError:
            return None
        looks = both_looks(picture, plant, model.metadata.input_size)
        embeddings = model.network.embed(np.stack([prepare(look) for look in looks]))
        point: Floats = model.metadata.head.projection @ embeddings.mean(axis=0)
        return point

    def _waiting_folders(self) -> list[Path]:
        return sorted(p for p in self._plants.glob("*") if p.is_dir() and awaits_name(p.name))

    def _write_sheet(self, name: str, photos: Sequence[Path]) -> None:
        if photos:
            write_photo(self._sheets / f"{name}.jpg", contact_sheet(photos, self._find_plant), 70)


def _photos_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if is_photo(p) and not is_clutter(p.name))


def _move(photo: Path, folder: Path) -> Path:
    """Photos that the user has brought from another run may have the same name."""
    target = folder / photo.name
    while target != photo and target.exists():
        target = target.with_stem(f"{target.stem}+")
    return photo.rename(target)
