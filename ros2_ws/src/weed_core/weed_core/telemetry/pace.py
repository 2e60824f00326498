"""When the next packet goes: routine ones evenly, and alerts at once while they are few."""

import math
import random

from weed_core.telemetry.budget import Budget

# Two robots that collide once should not collide again.
_JITTER = 0.1
# Alerts may take this much of the steady airtime, and delay a routine packet by this much.
_ALERTS_SHARE, _MAX_DELAY_SHARE = 0.35, 0.5
_RETRY_S, _MAX_DOUBLINGS = 2.0, 6
_IDLE_S = 1.0
# No routine packet follows the one before later than this many periods.
LATEST_PERIODS = 1 + _JITTER + _MAX_DELAY_SHARE


class Pace:
    def __init__(self, budget: Budget, now_s: float, chance: random.Random) -> None:
        self._budget, self._chance = budget, chance
        self._routine_s = self._retry_s = self._silent_until_s = now_s
        self._debt_s = 0.0  # by which routine packets have yet to make way for alerts
        self._burst_back_s = -math.inf  # when a whole burst will be allowed again
        self._tries = 0

    def awaits_answer(self, now_s: float) -> bool:
        return now_s < self._silent_until_s

    def is_routine_due(self, now_s: float) -> bool:
        return now_s >= self._routine_s

    def may_alert(self, now_s: float) -> bool:
        spent_s = (self._burst_back_s - now_s) * _ALERTS_SHARE * self._budget.steady_share
        return now_s >= self._retry_s and spent_s < self._budget.burst_s

    def note_new_alert(self, now_s: float) -> None:
        self._tries, self._retry_s = 0, now_s

    def note_answer(self, now_s: float) -> None:
        self._silent_until_s = now_s
        self.note_new_alert(now_s)

    def note_idle(self, now_s: float) -> None:
        self._routine_s = max(self._routine_s, now_s + _IDLE_S)

    def note_sent(self, now_s: float, airtime_s: float, is_routine: bool) -> None:
        """`now_s` is when it began."""
        budget = self._budget
        self._silent_until_s = now_s + airtime_s + budget.answer_s
        pause_s = _RETRY_S * 2 ** min(self._tries, _MAX_DOUBLINGS) * self._chance.uniform(0.5, 1.5)
        self._retry_s, self._tries = self._silent_until_s + pause_s, self._tries + 1
        cost_s = airtime_s / budget.steady_share
        if is_routine:
            self._debt_s = max(0.0, self._debt_s - (budget.period_s - cost_s))
            delay_s = min(self._debt_s, _MAX_DELAY_SHARE * budget.period_s)
            self._debt_s -= delay_s
            period_s = budget.period_s * self._chance.uniform(1 - _JITTER, 1 + _JITTER)
            self._routine_s = now_s + period_s + delay_s
        else:
            self._debt_s += cost_s
            self._burst_back_s = max(self._burst_back_s, now_s) + cost_s / _ALERTS_SHARE
