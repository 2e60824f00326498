"""From settings to a plan that region and radio both allow, and to the radio itself."""

from dataclasses import dataclass, field

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import Profile, Radio, RadioError, RadioPlan
from weed_core.hardware.radios.regions import region_named
from weed_core.hardware.radios.settings import RadioSettings


@dataclass(frozen=True)
class _Limits:
    max_payload: int
    powers_dbm: range
    preamble: int = 8
    added_bytes: int = 0
    max_spreading_factors: dict[int, int] = field(default_factory=dict)  # by bandwidth


_LIMITS = {
    "none": _Limits(255, range(23)),  # LoRa's own, for simulations
    "sx127x": _Limits(255, range(2, 18)),
    "rak3172": _Limits(239, range(5, 23)),
    # The module adds 8 bytes, and keeping line ends out of the payload takes one of its 240.
    "rylr998": _Limits(239, range(23), 12, 8 + 1, {125: 9, 250: 10, 500: 11}),
}


def plan_for(settings: RadioSettings) -> RadioPlan:
    region, limits = region_named(settings.region), _LIMITS[settings.radio]
    profile = Profile(
        round(1000 * (settings.frequency_mhz or region.default_mhz)) * 1000,
        settings.spreading_factor,
        settings.bandwidth_khz or region.bandwidths_khz[0],
        settings.power_dbm,
        limits.preamble,
        limits.added_bytes,
    )
    band = region.band_for(profile)
    _check_radio(settings, limits, profile)
    sizes = [n for n in range(1, limits.max_payload + 1) if profile.airtime_s(n) <= region.dwell_s]
    if not sizes:
        raise WeedscoutError(
            f"no packet fits in the {region.dwell_s:g} s that {region.name} allows: "
            "lower spreading_factor or raise bandwidth_khz"
        )
    return RadioPlan(profile, band.duty_cycle, sizes[-1])


def _check_radio(settings: RadioSettings, limits: _Limits, profile: Profile) -> None:
    powers = limits.powers_dbm
    if profile.power_dbm not in powers:
        raise WeedscoutError(
            f"the {settings.radio} takes power_dbm from {powers[0]} to {powers[-1]}, "
            f"not {profile.power_dbm}"
        )
    highest = limits.max_spreading_factors.get(profile.bandwidth_khz, 12)
    if profile.spreading_factor > highest:
        raise WeedscoutError(
            f"at {profile.bandwidth_khz} kHz the {settings.radio} takes spreading_factor up to "
            f"{highest}, not {profile.spreading_factor}"
        )


def open_radio(settings: RadioSettings, plan: RadioPlan) -> Radio:
    """The radio, set to the plan and listening."""
    if settings.radio == "none":
        raise RadioError("no radio is chosen: set radio to sx127x, rak3172 or rylr998")
    if settings.radio == "sx127x":
        from weed_core.hardware.radios.sx127x import Sx127xRadio

        return Sx127xRadio(plan, settings.spi_chip_select, settings.reset_pin)
    if not settings.radio_port:
        raise RadioError(f"the {settings.radio} needs radio_port, such as /dev/ttyUSB0")
    from weed_core.hardware.radios.rak3172 import Rak3172Radio
    from weed_core.hardware.radios.rylr998 import Rylr998Radio

    driver = {"rak3172": Rak3172Radio, "rylr998": Rylr998Radio}[settings.radio]
    return driver(plan, settings.radio_port)
