"""Runs the benchmarks, and fails if a target is missed."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.measure import SPLITS
from benchmarks.peers import side_by_side
from benchmarks.peers.labels import read_split
from benchmarks.peers.rows import GROUPS
from tests.support.data import DATA
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import find_photos
from weed_core.runs.example import TEST

PEERS = "peers"  # all of GROUPS
PARTS = (
    "enhance",
    "scaling",
    "commands",
    "graph",
    "mapping",
    "page",
    "station",
    "training",
    "yolo",
    "spraying",
)


def _photos(frames: str, split: str) -> list[Path]:
    if frames:
        return find_photos(Path(frames))
    if not (DATA / "carrot").is_dir():
        raise WeedscoutError(f"{DATA} has no carrot set: set WEEDSCOUT_DATA, or give FRAMES")
    return [frame.path for frame in read_split(DATA / "carrot", split)]


def main() -> None:
    known = [PEERS, *GROUPS, *PARTS]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(known))
    parser.add_argument("--frames", help="real field photos from above; by default carrot's")
    parser.add_argument("--split", choices=SPLITS, default=TEST, help="of the labelled sets")
    options = parser.parse_args()
    parts = options.parts or known
    if unknown := [part for part in parts if part not in known]:
        parser.error(f"{unknown[0]} is none of the parts: {', '.join(known)}")
    try:
        photos, met = _photos(options.frames, options.split), []
        if groups := [group for group in GROUPS if group in parts or PEERS in parts]:
            met.append(side_by_side.run(photos, options.split, groups))
        met += [import_module(f"benchmarks.{part}").run(photos) for part in parts if part in PARTS]
    except WeedscoutError as error:
        sys.exit(str(error))
    sys.exit(0 if all(met) else "A target was missed.")


main()
