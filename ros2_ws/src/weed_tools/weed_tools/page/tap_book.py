"""A field's taps and labels. Each change is on the disk before it is answered."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.labels import fold_label
from weed_core.common.roles import (
    BACKGROUND,
    CROP,
    WEED,
    assign_roles,
    is_background,
    refuse_unknown_class,
)
from weed_core.common.text_files import read_text
from weed_tools.teaching.tap_teaching import MAX_CLASSES
from weed_tools.teaching.taps import MAX_TAPS, Tap, read_taps, write_taps

TAPS_FILE, LABELS_FILE = "taps.csv", "labels.json"
MAX_LABEL_LENGTH = 60
_OWN_HEADER = "file,x,y,label\n"
_ALWAYS_OFFERED = (CROP, WEED, BACKGROUND)


class TapBook:
    """A change names one tap and never the whole list, so it cannot undo another phone's."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = Path(os.path.abspath(folder))  # noqa: PTH100  # links stay
        folder.mkdir(parents=True, exist_ok=True)
        self._read: tuple[str, list[Tap]] = "", []
        self.roles()  # A file that cannot be read is refused now, and never replaced.

    @property
    def revision(self) -> str:
        return _version(self.folder / TAPS_FILE) + _version(self.folder / LABELS_FILE)

    def taps(self) -> list[Tap]:
        table = self.folder / TAPS_FILE
        if (version := _version(table)) != self._read[0]:
            found = read_taps(table) if version else []
            self._read = version, [_as_saved(tap) for tap in found]
        return self._read[1]

    def roles(self) -> dict[str, str]:
        """Of each label that is on offer."""
        typed, spelling = self._typed_labels(), dict[str, str]()
        for label in (*typed, *(tap.label for tap in self.taps()), *_ALWAYS_OFFERED):
            spelling.setdefault(fold_label(label), label)
        labels, crops = [*spelling.values()], [label for label in typed if typed[label] == CROP]
        return dict(zip(labels, assign_roles(labels, (), crops, may_lack_crop=True), strict=True))

    def add_label(self, text: str, is_crop: bool) -> str:
        """Gives it as it was first spelt. A label that is there already takes the new role."""
        with self._alone():
            label = self._spelt(text)
            if label in _ALWAYS_OFFERED or is_background(label):
                return label
            typed = self._typed_labels() | {label: CROP if is_crop else WEED}
            write_atomically(self.folder / LABELS_FILE, json.dumps(typed).encode(), durably=True)
        return label

    def add(self, tap: Tap) -> Tap:
        """Gives the tap as it is saved. One that arrives twice is saved once."""
        with self._alone():
            tap, taps = _as_saved(tap._replace(label=self._spelt(tap.label))), self.taps()
            if tap not in taps:
                if len(taps) >= MAX_TAPS:
                    raise WeedscoutError(f"a field can have {MAX_TAPS} taps: erase some first")
                self._save([*taps, tap])
        return tap

    def remove(self, tap: Tap) -> None:
        with self._alone():
            if tap in (taps := self.taps()):
                self._save([other for other in taps if other != tap])

    def move_to(self, folder: Path, photos: Path) -> None:
        """Leaves the book empty. The table's paths hold, since its photos go along."""
        with self._alone():
            for path in (self.folder / TAPS_FILE, self.folder / LABELS_FILE, photos):
                if path.exists():
                    path.rename(folder / path.name)

    def _save(self, taps: list[Tap]) -> None:
        table = self.folder / TAPS_FILE
        if table.exists() and not read_text(table).startswith(_OWN_HEADER):
            # The user's own table may have columns that are not written back.
            kept = table.with_name(f"{TAPS_FILE}.{table.stat().st_mtime_ns}.old")
            write_atomically(kept, table.read_bytes(), durably=True)
        write_taps(table, taps)
        self._read = _version(table), taps

    def _spelt(self, text: str) -> str:
        known = {fold_label(label): label for label in self.roles()}
        label = " ".join(text.split())
        if fold_label(label) in known:
            return known[fold_label(label)]
        if not (fold_label(label) and len(label) <= MAX_LABEL_LENGTH and label.isprintable()):
            raise WeedscoutError(f"a label must be 1 to {MAX_LABEL_LENGTH} printable characters")
        if len(known) >= MAX_CLASSES:
            raise WeedscoutError(f"a field can have {MAX_CLASSES} labels")
        refuse_unknown_class([label])
        return label

    def _typed_labels(self) -> dict[str, str]:
        path = self.folder / LABELS_FILE
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise WeedscoutError(f"{path} is damaged: delete it, and name the crop again") from None

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Against other threads, and against a second page on the same folder."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _as_saved(tap: Tap) -> Tap:
    return Tap(Path(os.path.normpath(tap.path)), int(tap.x), int(tap.y), tap.label)


def _version(path: Path) -> str:
    try:
        about = path.stat()
    except FileNotFoundError:
        return ""
    return f"{about.st_ino}.{about.st_mtime_ns}.{about.st_size};"
