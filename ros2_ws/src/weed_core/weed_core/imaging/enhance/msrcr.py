"""Classic MSRCR (Jobson, Rahman and Woodell 1997), which can lift a broad shadow.

With I = input + 1, for each channel c:

    retinex = mean over the surrounds of log I_c - log (I_c blurred)
    restoration = log (ALPHA I_c / (I_blue + I_green + I_red))
    output = GAIN restoration retinex + OFFSET

Gain and offset are constants, not fitted to each picture, so that video does not flicker.
"""

import math

import cv2
import numpy as np

from weed_core.imaging.enhance.buffers import Buffers
from weed_core.imaging.frame import Pixels

SURROUND_SIGMAS_PX = (15, 80, 250)
ALPHA, GAIN, OFFSET = 125, 28, 128

_LOG = np.log1p(np.arange(256, dtype=np.float32))
_CHANNEL_SUM = np.array([[1, 1, 1, 3]], np.float32) / ALPHA
# A surround is blurred on a picture so small that its sigma is about this many pixels.
_REDUCED_SIGMA_PX = 3.75
_SMALLEST_SIDE_PX = 8


class Msrcr:
    def __init__(self) -> None:
        self._into = Buffers()

    def __call__(self, pixels: Pixels) -> Pixels:
        into = self._into
        values = into("values", cv2.add, pixels, (0, 0, 0, 0), dtype=cv2.CV_32F)
        log_pixels = into("log", cv2.LUT, pixels, _LOG)
        retinex = into("retinex", cv2.resize, self._log_surround(values), pixels.shape[1::-1])
        cv2.subtract(log_pixels, retinex, retinex)

        log_sum = into("sum", cv2.transform, values, m=_CHANNEL_SUM)
        cv2.log(log_sum, log_sum)
        restoration = into("values", cv2.cvtColor, log_sum, cv2.COLOR_GRAY2BGR)
        cv2.subtract(log_pixels, restoration, restoration)

        cv2.multiply(retinex, restoration, retinex)
        return into("out", cv2.addWeighted, retinex, GAIN, retinex, 0, OFFSET, dtype=cv2.CV_8U)

    def _log_surround(self, values: Pixels) -> Pixels:
        """The mean of log (I blurred), at the reduced size of the narrowest surround."""
        into = self._into
        height, width = values.shape[:2]
        logs: list[Pixels] = []
        for sigma in SURROUND_SIGMAS_PX:
            size = _reduced(width, sigma), _reduced(height, sigma)
            values = into(("small", sigma), cv2.resize, values, size, interpolation=cv2.INTER_AREA)
            surround = into(
                ("surround", sigma),
                cv2.GaussianBlur,
                values,
                (0, 0),
                sigmaX=sigma * size[0] / width,
                sigmaY=sigma * size[1] / height,
                borderType=cv2.BORDER_REFLECT,
            )
            logs.append(np.log1p(surround, out=surround))
        total = logs[0]
        for wider in logs[1:]:
            total += into("wider", cv2.resize, wider, total.shape[1::-1])
        total /= len(logs)
        return total


def _reduced(side: int, sigma: float) -> int:
    return min(side, max(_SMALLEST_SIDE_PX, math.ceil(side * _REDUCED_SIGMA_PX / sigma)))
