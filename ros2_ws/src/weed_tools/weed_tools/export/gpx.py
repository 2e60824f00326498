"""GPX 1.1 waypoints, for walking to plants with a handheld receiver."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.labels import fold_label, split_labels
from weed_core.common.roles import SUSPECTED, UNKNOWN, WEED
from weed_core.runs.folders import watched_labels
from weed_tools.export.field_map import FieldMap, Indices
from weed_tools.export.ground_cover import cover_around_plants
from weed_tools.export.records import DEGREE_DECIMALS

_NAMESPACE = "http://www.topografix.com/GPX/1/1"
_SYMBOLS = {WEED: "Flag, Red", SUSPECTED: "Pin, Red", UNKNOWN: "Flag, Blue"}
_NAME_CHARACTERS = 20
# Of the waypoints, where the listed plants could fill them all.
_UNKNOWN_SHARE = 0.1


def write_gpx(
    field: FieldMap, path: Path, species: Sequence[str], limit: int, cell_m: float = 1.0
) -> list[str]:
    field.need_earth("GPX")
    kinds, notes = _listed_kinds(field, species)
    unknown_kind = len(field.kinds) - 1
    listed, unknown = in_turns(field, kinds - {unknown_kind}), in_turns(field, {unknown_kind})
    room = limit - min(len(unknown), int(limit * _UNKNOWN_SHARE))
    chosen = np.concatenate([listed[:room], unknown])[:limit]
    if len(chosen) < len(listed) + len(unknown):
        notes.append(
            f"{path} has {len(listed[:room])} of {len(listed)} listed and "
            f"{len(chosen) - len(listed[:room])} of {len(unknown)} unknown plants; "
            "--waypoints allows more"
        )
    write_atomically(path, _document(field, np.sort(chosen), cell_m), durably=True)
    return notes


def _listed_kinds(field: FieldMap, species: Sequence[str]) -> tuple[set[int], list[str]]:
    labels = [fold_label(label) for label, _ in field.kinds]
    names = [name for text in species for name in split_labels(text, labels)]
    names = names or list(watched_labels(run.description for run in field.surveys).values())
    wanted = set(map(fold_label, names))
    kinds = {
        index
        for index, (_, role) in enumerate(field.kinds)
        if labels[index] in wanted or (role == SUSPECTED and not species)
    }
    if species and not kinds:
        found = ", ".join(dict.fromkeys(label for label, _ in field.kinds))
        raise WeedscoutError(f"no plant is called {', '.join(species)}; the runs have {found}")
    if not kinds and not names:
        weeds = {index for index, (_, role) in enumerate(field.kinds) if role == WEED}
        return weeds, ["with no --species and no watch list, the waypoints are for all weeds"]
    missing = [name for name in names if fold_label(name) not in labels]
    return kinds, [f"no {name} was found, so it has no waypoint" for name in missing]


def in_turns(field: FieldMap, kinds: set[int]) -> Indices:
    """The largest plant of each kind, then the next: a common species crowds out no rare one."""
    members = np.flatnonzero(np.isin(field.kind_indices, list(kinds)))
    sizes_m = np.zeros(len(members)) if field.of_tiles else field.plants.size_m[members]
    members = members[np.lexsort((-sizes_m, field.kind_indices[members]))]
    their_kinds = field.kind_indices[members]
    turns = np.arange(len(members)) - np.searchsorted(their_kinds, their_kinds)
    return members[np.argsort(turns, kind="stable")]


def _document(field: FieldMap, chosen: Indices, cell_m: float) -> bytes:
    root = ElementTree.Element("gpx", xmlns=_NAMESPACE, version="1.1", creator="weedscout")
    degrees = field.to_degrees(field.positions[chosen]).round(DEGREE_DECIMALS)
    degrees[degrees[:, 0] == 180, 0] = -180  # The schema allows only one of them.
    covers = cover_around_plants(field, cell_m)
    numbers: Counter[str] = Counter()
    for index, (longitude, latitude) in zip(chosen, degrees, strict=True):
        label, role = field.kinds[field.kind_indices[index]]
        label = "".join(letter if letter.isprintable() else " " for letter in label)
        # Of two waypoints with one name, a receiver may keep only one.
        name = label[:_NAME_CHARACTERS] + "?" * (role == SUSPECTED)
        numbers[name] += 1
        texts = {
            "name": f"{name} {numbers[name]}",
            "desc": ", ".join(
                [*dict.fromkeys([label, role]), *_measures(field, index, covers[index])]
            ),
            "sym": _SYMBOLS.get(role, "Flag, Green"),
            "type": role,
        }
        place = {"lat": latitude, "lon": longitude}
        waypoint = ElementTree.SubElement(
            root, "wpt", {key: f"{value:.{DEGREE_DECIMALS}f}" for key, value in place.items()}
        )
        for tag, text in texts.items():
            ElementTree.SubElement(waypoint, tag).text = text
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    return document


def _measures(field: FieldMap, index: int, cover: float) -> list[str]:
    if field.of_tiles:
        return []
    plants = field.plants
    measures = {
        "score {:.2f}": plants.score[index],
        "size {:.2f} m": plants.size_m[index],
        "uncertainty {:.2f} m": plants.uncertainty_m[index],
        "cover {:.0%}": cover,
    }
    return [text.format(value) for text, value in measures.items() if np.isfinite(value)]
