"""python -m benchmarks.real_camera STRIP.npy PROGRAM…: its simulated camera drives over STRIP."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import patch

from weed_core.common.process import configure_libraries

if __name__ == "__main__":
    configure_libraries()
    import numpy as np

    _, strip, *sys.argv = sys.argv
    with patch(
        "weed_core.sources.simulated.draw_field", lambda *_: SimpleNamespace(pixels=np.load(strip))
    ):
        runpy.run_path(sys.argv[0], run_name="__main__")
