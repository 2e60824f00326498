import pytest

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import Profile, RadioError
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings


def plan(region="EU868", radio="sx127x", **choices):
    return plan_for(RadioSettings(radio=radio, region=region, **choices))


# From the tests of lora-rs's lora-modulation.
@pytest.mark.parametrize(
    ("factor", "khz", "length", "microseconds"),
    [
        (7, 250, 38, 41088),
        (7, 125, 38, 82176),
        (8, 125, 39, 154112),
        (9, 125, 38, 267264),
        (10, 125, 38, 493568),
        (11, 125, 38, 1069056),
        (12, 125, 41, 2138112),
    ],
)
def test_airtime_matches_the_reference(factor, khz, length, microseconds):
    assert round(1e6 * Profile(868_100_000, factor, khz, 14).airtime_s(length)) == microseconds


@pytest.mark.parametrize(("factor", "length"), [(7, 255), (8, 138), (9, 66), (10, 24)])
def test_a_dwell_limit_shortens_packets(factor, length):
    assert plan("AU915", spreading_factor=factor, bandwidth_khz=125).max_payload == length


def test_what_a_modem_adds_counts_towards_the_dwell_limit():
    reyax = plan("AU915", "rylr998", spreading_factor=9, bandwidth_khz=125)
    on_air = Profile(917_500_000, 9, 125, 14, preamble=12)
    assert on_air.airtime_s(reyax.max_payload + 9) <= 0.4 < on_air.airtime_s(reyax.max_payload + 10)


@pytest.mark.parametrize("radio", ["sx127x", "rak3172", "rylr998"])
@pytest.mark.parametrize(
    ("region", "hertz", "khz", "duty_cycle"),
    [("eu868", 868.1e6, 125, 0.01), ("US915", 915e6, 500, 0.1), (" Au915", 917.5e6, 500, 0.1)],
)
def test_defaults_are_allowed_for_every_radio(radio, region, hertz, khz, duty_cycle):
    chosen = plan(region, radio)
    assert (chosen.profile.frequency_hz, chosen.profile.bandwidth_khz) == (hertz, khz)
    assert chosen.duty_cycle == duty_cycle
    assert chosen.max_payload == (255 if radio == "sx127x" else 239)


@pytest.mark.parametrize(
    ("mhz", "duty_cycle"),
    [(864, 0.001), (867.9, 0.01), (868.5, 0.01), (868.9, 0.001), (869.525, 0.1), (869.85, 0.01)],
)
def test_each_european_band_has_its_duty_cycle(mhz, duty_cycle):
    assert plan(frequency_mhz=mhz).duty_cycle == duty_cycle


def test_the_ten_percent_band_takes_more_power_and_a_channel_that_just_fills_it():
    chosen = plan(radio="rak3172", frequency_mhz=869.525, bandwidth_khz=250, power_dbm=22)
    assert chosen.profile == Profile(869_525_000, 7, 250, 22)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"region": ""}, "nothing transmits without a region"),
        ({"region": "CN470"}, "no region called 'CN470'.*EU868, US915, AU915"),
        ({"frequency_mhz": 868.0}, "does not lie within one band"),
        ({"frequency_mhz": 868.55}, "does not lie within one band"),
        ({"frequency_mhz": 869.3}, "does not lie within one band"),
        ({"frequency_mhz": 915}, "does not lie within one band"),
        ({"bandwidth_khz": 250}, "250 kHz channel at 868.1 MHz"),
        ({"bandwidth_khz": 200}, "bandwidth_khz 125 or 250"),
        ({"power_dbm": 15}, "power_dbm up to 14"),
        ({"region": "US915", "bandwidth_khz": 125}, "must have bandwidth_khz 500"),
        ({"region": "US915", "frequency_mhz": 902.2}, "does not lie within one band"),
        ({"region": "US915", "power_dbm": 18}, "sx127x takes power_dbm from 2 to 17"),
        ({"region": "AU915", "bandwidth_khz": 125, "spreading_factor": 11}, "no packet fits"),
        ({"radio": "rak3172", "power_dbm": 4}, "from 5 to 22"),
        ({"radio": "rylr998", "spreading_factor": 10}, "spreading_factor up to 9"),
    ],
)
def test_a_choice_that_breaks_a_rule_is_refused_by_name(choices, message):
    with pytest.raises(WeedscoutError, match=message):
        plan(**choices)


@pytest.mark.parametrize(
    ("choices", "message"), [({}, "no radio is chosen"), ({"radio": "rak3172"}, "needs radio_port")]
)
def test_half_chosen_radios_do_not_open(choices, message):
    with pytest.raises(RadioError, match=message):
        open_radio(RadioSettings(**choices), plan())
