"""Waiting for what another thread or process does, for no longer than it takes."""

import time


def poll(condition, timeout_s):
    """The condition's last result."""
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()) and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return result


def wait_until(condition):
    assert poll(condition, 60)
