"""Each photo's position, counts and cover: as a record, and as a spreadsheet."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from weed_core.common.files import write_atomically
from weed_core.common.labels import as_cell, as_line, as_unicode
from weed_core.common.roles import SUSPECTED, WEED
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Frame
from weed_core.imaging.photo_tags import PhotoScale
from weed_core.mapping.records import PhotoRecord

Kind = tuple[str, str]  # a label and its role
_MOST_NAMED = 20


class PhotoTable:
    """Its columns are the labels that occur, so it is written at the end."""

    def __init__(self, scale: PhotoScale) -> None:
        self._scale = scale
        self._rows: list[PhotoRecord] = []
        self._lacking: dict[str, list[str]] = {}  # the files, by what they lack

    def add(self, frame: Frame, detections: Detections) -> PhotoRecord:
        counts, cover = Counter(name[:2] for name in detections.names), detections.cover()
        has_cover = bool(detections.outlines) and not detections.fault
        file, area_m2 = as_unicode(frame.file or ""), self._area_m2(frame, detections)
        if not frame.tags.position:
            self._lacking.setdefault("no position, and no point on the map", []).append(file)
        if isinstance(area_m2, str):
            self._lacking.setdefault(f"{area_m2}, and so no plants per m²", []).append(file)
        record = PhotoRecord(
            frame.index,
            file,
            [[*k, counts[k], round(share, 6) if has_cover else None] for k, share in cover.items()],
            has_cover,
            detections.ids.tolist(),
            frame.tags.position,
            frame.tags.taken_s,
            None if isinstance(area_m2, str) else area_m2,
            detections.fault or None,
        )
        self._rows.append(record._replace(ids=()))
        return record

    def notes(self) -> list[str]:
        notes = []
        for lack, files in self._lacking.items():
            names = ", ".join(as_line(Path(file).name) for file in files[:_MOST_NAMED])
            more = f", and {len(files) - _MOST_NAMED} more" * (len(files) > _MOST_NAMED)
            verb = "has" if len(files) == 1 else "have"
            notes.append(f"{len(files)} of {len(self._rows)} photos {verb} {lack}: {names}{more}")
        return notes

    def write(self, path: Path) -> None:
        """Without photos it writes nothing."""
        if not self._rows:
            return
        kinds = sorted({(label, role) for row in self._rows for label, role, *_ in row.kinds})
        groups = {"{}": kinds, "weed_{}": [kind for kind in kinds if kind[1] == WEED]}
        by_label: dict[str, list[Kind]] = {}
        for label, role in kinds:
            name = f"{label} ({role})" if role == SUSPECTED else label
            by_label.setdefault(name, []).append((label, role))
        measures = ["count", "cover_percent", *["per_m2"] * (self._scale != PhotoScale())]
        titles = [group.format(measure) for group in groups for measure in measures]
        titles += (f"{measure}_{name}" for name in by_label for measure in measures)
        titles += "fault", "latitude", "longitude", "area_m2"
        lines: list[Iterable[str]] = [map(as_cell, ["frame", "file", *titles])]
        columns = [*groups.values(), *by_label.values()]
        lines += (_cells(row, columns, len(measures)) for row in self._rows)
        # Excel reads UTF-8 only after a byte order mark.
        write_atomically(path, "".join(",".join(c) + "\r\n" for c in lines).encode("utf-8-sig"))

    def _area_m2(self, frame: Frame, detections: Detections) -> float | str | None:
        """Of the ground that was looked at, or else what the photo has that hides it."""
        if not (height_m := self._scale.height_m):
            return self._scale.quadrat_m2
        if isinstance(ground_m2 := frame.tags.ground_at_1_m_m2, str):
            return ground_m2
        rows, columns = frame.pixels.shape[:2]
        share = detections.outlined.width * detections.outlined.height / (rows * columns)
        return float(f"{ground_m2 * height_m**2 * share:.4g}")


def _cells(row: PhotoRecord, groups: list[list[Kind]], measures: int) -> list[str]:
    """A photo that could not be counted gets no numbers, since 0 would call it clean."""
    numbers: list[str] = []
    for kinds in groups:
        amounts = [amount for label, role, *amount in row.kinds if (label, role) in kinds]
        count = sum(count for count, _ in amounts)
        cover = f"{100 * sum(share for _, share in amounts):.3f}" if row.has_cover else ""
        density = f"{count / row.area_m2:.6g}" if row.area_m2 else ""
        numbers += [""] * measures if row.fault else [str(count), cover, density][:measures]
    place = [f"{degrees:.8f}" for degrees in row.fix[:2]] if row.fix else ["", ""]
    texts = as_cell(row.fault or ""), *place, str(row.area_m2 or "")
    return [str(row.frame), as_cell(row.file), *numbers, *texts]
