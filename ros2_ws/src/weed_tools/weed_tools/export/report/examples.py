"""A few of the photos that the runs kept, for each kind of plant."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from weed_core.common.errors import BadImageError
from weed_core.common.labels import as_file_name, fold_label
from weed_core.common.roles import SUSPECTED
from weed_core.common.run_files import PLANTS, SUSPECTED_PLANTS, UNCHECKED
from weed_core.imaging.photos import is_clutter, is_photo, read_photo
from weed_core.imaging.resize import fit_within
from weed_core.runs.survey import Kind, Survey
from weed_tools.export.field_map import FieldMap
from weed_tools.export.report.figures import jpeg_url

OTHERS = "Other kept photos"
_EACH, _IN_ALL = 6, 120
_SIDE_PX = 200
_NAME = re.compile(r"(?:(?P<label>.+)-)?\d+-(?P<id>\d{1,18})")


def find_examples(field: FieldMap) -> dict[str, list[str]]:
    """Data URLs, by the name in the totals."""
    photos: defaultdict[Kind | None, dict[object, Path]] = defaultdict(dict)
    for run in field.surveys:
        for kind, plant, path in _kept_photos(run, field.kinds):
            photos[kind].setdefault((run.folder, plant), path)
    each = max(1, min(_EACH, _IN_ALL // max(1, len(photos))))
    names = [*zip(field.kinds, (total.name for total in field.totals), strict=True), (None, OTHERS)]
    found = {name: _spread(list(photos[kind].values()), each) for kind, name in names}
    return {name: urls for name, urls in found.items() if urls}


def photo_url(path: Path) -> str:
    return jpeg_url(fit_within(read_photo(path), _SIDE_PX))


def _kept_photos(run: Survey, kinds: list[Kind]) -> Iterator[tuple[Kind | None, object, Path]]:
    """A photo shows what its plant was counted as. Failing that, its folder or name may say."""
    patterns = f"{SUSPECTED_PLANTS}/*", f"{PLANTS}/*/*"
    paths = [path for pattern in patterns for path in sorted(run.folder.glob(pattern))]
    paths = [path for path in paths if is_photo(path) and not is_clutter(path.name)]
    matches = [_NAME.fullmatch(path.stem) for path in paths]
    ids = [int(match["id"]) if match else None for match in matches]
    has_photo = np.isin(run.plants.id, [number for number in ids if number is not None])
    columns = (column[has_photo] for column in (run.plants.id, run.plants.label, run.plants.role))
    counted = {number: (label, role) for number, label, role in zip(*columns, strict=True)}
    named = {(_folded(label), role == SUSPECTED): (label, role) for label, role in kinds}
    for path, match, number in zip(paths, matches, ids, strict=True):
        suspect = match["label"] if match else None
        label = suspect or path.parent.name.removeprefix(f"{UNCHECKED}-")
        kind = counted.get(number) or named.get((_folded(label), bool(suspect)))
        kind = kind or named.get((_folded(label), False))
        yield kind, path if number is None else number, path


def _folded(label: str) -> str:
    return fold_label(as_file_name(label))


def _spread(paths: list[Path], count: int) -> list[str]:
    """From all parts of the drive, each the first of its part that can be read."""
    urls = []
    for part in np.array_split(np.array(paths, object), count):
        for path in part:
            with suppress(BadImageError):
                urls.append(photo_url(path))
                break
    return urls
