"""The spraying plan that the user types. docs/prescription.md describes it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from weed_core.common.labels import fold_label, split_labels
from weed_core.config.settings import build, fields_of, refuse_unknown, setting
from weed_core.config.yaml_files import read_yaml
from weed_tools.export.ground_cover import WEEDY_COVER
from weed_tools.export.prescription.vector_files import locate

Section = TypeVar("Section")

MAX_THRESHOLDS = 100
_FOR_A_PRESCRIPTION = ("boundary", "section_width_m", "thresholds", "unseen_rate_l_ha")
_RATES_L_HA = (0.0, 10_000.0)
_ALL_WEEDS = {"all", "all weeds", "any", "*"}
# By a key's ending, the unit that may be typed after its number.
_UNITS = {"_m": "m", "_l_ha": "l/ha", "_percent": "%", "_deg": "°|deg", "_per_m2": "/m[2²]"}
# Three digits after a comma could be thousands, so they are not taken for decimals.
_NUMBER = r"[+-]?(?:\d+,\d\d?|0,\d+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"


@dataclass(frozen=True)
class Threshold:
    species: str = setting("", "Weeds that count together, with commas; empty is all weeds.")
    plants_per_m2: float = setting(-1.0, "The density from which to spray.", (0.0, 10_000.0))
    cover_percent: float = setting(-1.0, "The cover from which to spray.", (0.0, 100.0))
    share_percent: float = setting(-1.0, "For tile runs, the share of ground.", (0.0, 100.0))
    rate_l_ha: float = setting(0.0, "The rate to spray.", _RATES_L_HA)

    def labels(self, known: Iterable[str]) -> list[str]:
        """Empty for all weeds."""
        return [] if fold_label(self.species) in _ALL_WEEDS else split_labels(self.species, known)

    @property
    def is_share(self) -> bool:
        return self.share_percent >= 0

    @property
    def is_only_cover(self) -> bool:
        return self.plants_per_m2 < 0 <= self.cover_percent

    @property
    def least_cover_percent(self) -> float:
        return self.cover_percent if self.cover_percent >= 0 else 100 * WEEDY_COVER


@dataclass(frozen=True)
class Spraying:
    section_width_m: float = setting(0.0, "The width that is switched as one.", (0.1, 60.0))
    unseen_rate_l_ha: float = setting(0.0, "The rate on unseen or unknown ground.", _RATES_L_HA)
    no_spray_buffer_m: float = setting(0.0, "Kept dry around each no-spray zone.", (0.0, 500.0))
    row_direction_deg: float = setting(0.0, "Clockwise from true north.", (-360.0, 360.0))
    min_seen_percent: float = setting(90.0, "A cell seen less is never clean.", (1.0, 100.0))
    max_grid_cells: float = setting(4000.0, "Along a side of an ISOXML grid.", (10.0, 10_000.0))
    product: str = setting("Herbicide", "The name that the terminal shows.")


@dataclass(frozen=True)
class _Lists:
    """The keys that are not single values."""

    boundary: list[str]
    no_spray: list[str]
    thresholds: list[Threshold]


@dataclass(frozen=True)
class PrescriptionPlan(_Lists):
    folder: Path  # which the files' names start from
    spraying: Spraying

    @property
    def files(self) -> list[Path]:
        """Those that its shapes may be read from."""
        named = [locate(name, self.folder)[0] for name in self.boundary + self.no_spray]
        # A .csv too may have its coordinate system in a file beside it.
        files = [*named, *(file.parent / f"{file.stem}.prj" for file in named)]
        return files + [file for one in named if one.is_dir() for file in one.iterdir()]


def read_plan(path: Path, required: Collection[str] = _FOR_A_PRESCRIPTION) -> PrescriptionPlan:
    return read_yaml(path, "plan", lambda document: _parse(document, path.parent, required))


def _parse(document: object, folder: Path, required: Collection[str]) -> PrescriptionPlan:
    given = _entries(document, [Spraying, _Lists], required)
    thresholds = _as_list(given.get("thresholds", []))
    if len(thresholds) > MAX_THRESHOLDS:
        raise ValueError(f"it has more than {MAX_THRESHOLDS} thresholds")
    return PrescriptionPlan(
        boundary=_texts("boundary", given["boundary"]),
        no_spray=_texts("no_spray", given.get("no_spray", [])),
        thresholds=[_threshold(entry) for entry in thresholds],
        folder=folder,
        spraying=_section(Spraying, given),
    )


def _threshold(entry: object) -> Threshold:
    given = _entries(entry, [Threshold], ["rate_l_ha"], "a threshold")
    if ("plants_per_m2" in given or "cover_percent" in given) == ("share_percent" in given):
        raise ValueError(
            "a threshold needs plants_per_m2, cover_percent or both, or for tiles share_percent"
        )
    return _section(Threshold, given)


def _entries(
    document: object, kinds: list[type[Any]], required: Collection[str], subject: str = "it"
) -> dict[str, object]:
    """Under their proper keys, and without those that are left blank."""
    if not isinstance(document, dict):
        raise ValueError(f'{subject} must be lines of "key: value", with {", ".join(required)}')
    entries = {}
    for typed, value in document.items():
        key = fold_label(typed).replace(" ", "_")
        if key in entries:
            raise ValueError(f"{subject} gives {key} a second time")
        entries[key] = value
    refuse_unknown(entries, kinds)
    given = {key: value for key, value in entries.items() if value not in ("", "~", "null", [])}
    if missing := [key for key in required if key not in given]:
        raise ValueError(f"{subject} needs {' and '.join(missing)}")
    return given


def _section(kind: type[Section], given: dict[str, object]) -> Section:
    values: dict[str, float | str] = {}
    for about in fields_of(kind):
        if about.name in given:
            text = ", ".join(_texts(about.name, given[about.name]))
            values[about.name] = _number(about.name, text) if about.type is float else text
    return build(kind, values)


def _number(key: str, text: str) -> float:
    unit = next((unit for ending, unit in _UNITS.items() if key.endswith(ending)), "")
    if not (match := re.fullmatch(rf"({_NUMBER})\s*(?:{unit})?", text, re.IGNORECASE)):
        raise ValueError(f"{key} must be a number such as 1500 or 1.5, not {text!r}")
    return float(match[1].replace(",", "."))


def _texts(key: str, value: object) -> list[str]:
    texts = _as_list(value)
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise ValueError(f"{key} must be one value or a plain list")
    return [text.strip() for text in texts]


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
