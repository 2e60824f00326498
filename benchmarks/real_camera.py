"""python -m benchmarks.real_camera STRIP.npy PROGRAM…: its simulated camera drives over STRIP."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from weed_core.common.process import configure_libraries

SPEED_M_S, VIEW_M = 1.0, 0.72

if __name__ == "__main__":
    configure_libraries()
    _, strip, *sys.argv = sys.argv
    if Path(sys.argv[0]).name in ("robot", "camera"):
        import numpy as np

        from weed_core.sources import simulated

        field = {"draw_field": lambda *_: SimpleNamespace(pixels=np.load(strip))}
        vars(simulated).update(field, _FRAME_HEIGHTS_PER_S=SPEED_M_S / VIEW_M)
    runpy.run_path(sys.argv[0], run_name="__main__")
