from types import SimpleNamespace

import pytest

from weed_core.common.health import Health, Level


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0.0)


@pytest.fixture
def health(clock):
    return Health(lambda: clock.now_s)


def after(seconds, frames, health, clock, dropped=0):
    clock.now_s += seconds
    for _ in range(frames):
        health.count_frame(delay_s=0.02)
    return health.report(dropped, silence=lambda: "unplugged")


def test_reports_rate_and_delay(health, clock):
    report = after(2, 60, health, clock)
    assert (report.level, report.rate_hz, report.delay_ms) == (Level.OK, 30, 20)


def test_silence_is_an_error_with_its_reason_until_frames_return(health, clock):
    report = after(5, 0, health, clock)
    assert (report.level, report.message) == (Level.ERROR, "unplugged")
    assert after(1, 1, health, clock).level == Level.OK


def test_drops_warn_for_a_while_and_stay_counted(health, clock):
    assert after(1, 9, health, clock, dropped=4).level == Level.WARN
    later = after(5, 9, health, clock, dropped=4)
    assert (later.level, later.dropped) == (Level.OK, 4)


def test_when_every_frame_is_refused_the_refusal_is_the_reason(health, clock):
    clock.now_s = 10
    health.count_refusal("wrong step")
    report = after(1, 0, health, clock)
    assert (report.level, report.message, report.refused) == (Level.ERROR, "wrong step", 1)


def test_drops_do_not_hide_why_a_frame_was_refused():
    health = Health(lambda: 0.0)
    health.count_refusal("a wrong step")
    assert health.report(dropped=1, silence=str).message == "a wrong step"
