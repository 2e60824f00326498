"""Where, how strongly and for how long a radio may send. docs/radios.md gives the sources."""

import math
from dataclasses import dataclass

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import Profile

_OWN_DUTY_CYCLE = 0.1  # where the law sets none, so that others can use the channel too


@dataclass(frozen=True)
class Band:
    low_khz: int
    high_khz: int
    duty_cycle: float
    max_power_dbm: int  # into a half-wave dipole


@dataclass(frozen=True)
class Region:
    name: str
    bands: tuple[Band, ...]
    default_mhz: float
    bandwidths_khz: tuple[int, ...]  # the default first
    dwell_s: float = math.inf  # the longest packet

    def band_for(self, profile: Profile) -> Band:
        """Raises if the profile breaks a rule."""
        if profile.bandwidth_khz not in self.bandwidths_khz:
            allowed = " or ".join(map(str, sorted(self.bandwidths_khz)))
            raise WeedscoutError(
                f"a fixed channel in {self.name} must have bandwidth_khz {allowed}, "
                f"not {profile.bandwidth_khz}"
            )
        band = self._band_around(profile.frequency_hz, profile.bandwidth_khz)
        if profile.power_dbm > band.max_power_dbm:
            raise WeedscoutError(
                f"{self.name} allows power_dbm up to {band.max_power_dbm} at "
                f"{profile.frequency_hz / 1e6:g} MHz, not {profile.power_dbm}"
            )
        return band

    def _band_around(self, centre_hz: int, width_khz: int) -> Band:
        for band in self.bands:
            if band.low_khz + width_khz / 2 <= centre_hz / 1000 <= band.high_khz - width_khz / 2:
                return band
        spans = ", ".join(f"{b.low_khz / 1000:g} to {b.high_khz / 1000:g}" for b in self.bands)
        raise WeedscoutError(
            f"a {width_khz} kHz channel at {centre_hz / 1e6:g} MHz does not lie within one band "
            f"of {self.name} ({spans} MHz): change frequency_mhz"
        )


_EU868_BANDS = (
    Band(863_000, 865_000, 0.001, 14),
    Band(865_000, 868_000, 0.01, 14),
    Band(868_000, 868_600, 0.01, 14),
    Band(868_700, 869_200, 0.001, 14),
    Band(869_400, 869_650, 0.1, 27),
    Band(869_700, 870_000, 0.01, 14),
)
REGIONS = (
    Region("EU868", _EU868_BANDS, 868.1, (125, 250)),
    # A narrower channel would have to hop.
    Region("US915", (Band(902_000, 928_000, _OWN_DUTY_CYCLE, 26),), 915.0, (500,)),
    Region("AU915", (Band(915_000, 928_000, _OWN_DUTY_CYCLE, 27),), 917.5, (500, 250, 125), 0.4),
)


def region_named(name: str) -> Region:
    for region in REGIONS:
        if region.name == name.strip().upper():
            return region
    fault = f"there is no region called {name!r}" if name else "nothing transmits without a region"
    raise WeedscoutError(f"{fault}: set region to one of {', '.join(r.name for r in REGIONS)}")
