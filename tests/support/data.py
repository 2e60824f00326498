"""Where the real photos are, if anywhere. docs/validation/data.md lists the sets."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("WEEDSCOUT_DATA", ROOT.parent / "shared" / "data"))
CARROT_FRAMES = DATA / "carrot" / "train" / "images"
