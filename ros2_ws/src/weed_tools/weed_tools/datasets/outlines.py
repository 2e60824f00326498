"""Photos below images/, each with a file of its name below polygons/ or else masks/."""

from functools import partial
from pathlib import Path
from typing import NoReturn

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.imaging.photos import PHOTO_SUFFIXES, find_photos, is_clutter
from weed_core.runs.class_folders import split_folders
from weed_tools.datasets.frames import MarkedFrame
from weed_tools.datasets.label_files import LABEL_FOLDERS
from weed_tools.datasets.masks import read_mask
from weed_tools.datasets.polygons import read_polygons
from weed_tools.datasets.yolo import is_yolo

# Polygons come first: they part plants that touch, which a mask cannot.
_FORMS = {"polygons": ({".yaml", ".yml"}, read_polygons), "masks": (PHOTO_SUFFIXES, read_mask)}
_SPECIES_FILES = (".json", ".csv", ".tsv")


def has_only_outlines(folder: Path) -> bool:
    """Labels that name species are preferred, since they score naming too."""
    if not folder.is_dir():
        return False
    parts = list(split_folders(folder))
    if not any((part / "images").is_dir() and _form(part) for part in parts):
        return False
    places = [part / name for part in (folder, *parts) for name in ("", *LABEL_FOLDERS)]
    files = (path for place in places for path in place.glob("[!.]*"))
    return not (is_yolo(folder) or any(path.suffix.lower() in _SPECIES_FILES for path in files))


def read_outlined_frames(folder: Path) -> list[MarkedFrame]:
    """Takes both SPLIT/images and images/SPLIT."""
    frames = []
    for part, outer_split in split_folders(folder).items():
        form = _form(part) or "masks"
        suffixes, read = _FORMS[form]
        for images, inner_split in split_folders(part / "images").items():
            outlines = part / form / images.relative_to(part / "images")
            files = _files_by_name(outlines, suffixes)
            masks = part / "masks" / images.relative_to(part / "images")
            mask_of = _files_by_name(masks, PHOTO_SUFFIXES).get
            photos = {p: p.relative_to(images).with_suffix("") for p in find_photos(images)}
            if spare := files.keys() - photos.values():
                raise WeedscoutError(f"{files[min(spare)]} has no photo of its name in {images}")
            for photo, name in photos.items():
                plants = (
                    partial(read, files[name])
                    if name in files
                    else partial(_missing, photo, outlines)
                )
                frames.append(MarkedFrame(photo, outer_split or inner_split, plants, mask_of(name)))
    return frames


def _form(part: Path) -> str:
    return next((name for name in _FORMS if (part / name).is_dir()), "")


def _files_by_name(folder: Path, suffixes: set[str]) -> dict[Path, Path]:
    return {
        path.relative_to(folder).with_suffix(""): path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes
        and not any(map(is_clutter, path.relative_to(folder).parts))
    }


def _missing(photo: Path, outlines: Path, _width: int, _height: int) -> NoReturn:
    raise BadImageError(f"{photo} has no file of its name in {outlines}")
