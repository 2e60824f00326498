"""The link as the robot runs it: set up from settings, and outliving a failing disk."""

import threading
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from weed_core.common.errors import WeedscoutError, describe
from weed_core.config.settings import setting
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.budget import budget_for
from weed_core.telemetry.keys import read_key
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.sender import Figures, Sender
from weed_core.telemetry.transceiver import Transceiver
from weed_core.telemetry.vitals import Vitals

_STEP_S, _RETRY_S, _PARTING_S = 0.2, 5.0, 2.5
_MAX_UNANSWERED = 6


@dataclass(frozen=True)
class LinkSettings:
    key_file: str = setting("", "This robot's key, from weedscout station add-robot.")
    outbox_dir: str = setting(
        "~/weedscout-outbox", "Holds what is not acknowledged yet, and the last hour's airtime."
    )


class RobotLink:
    """One thread runs it; others may call `follow`, and look at `fault` and `figures`."""

    def __init__(self, radio: RadioSettings, settings: LinkSettings, vitals: Vitals) -> None:
        self.plan = plan_for(radio)
        budget_for(self.plan)  # so that one that cannot work is refused at the start
        if not settings.key_file:
            raise WeedscoutError(
                "the radio needs key_file: make one with weedscout station add-robot"
            )
        self.figures = Figures()
        self._key = read_key(Path(settings.key_file).expanduser())
        self._open_radio, self._vitals = partial(open_radio, radio, self.plan), vitals
        self._folder = vitals.folders["outbox"] = Path(settings.outbox_dir).expanduser()
        self._runs: list[Path] = []
        self._fault = ""

    @property
    def fault(self) -> str:
        if self.figures.unanswered >= _MAX_UNANSWERED and not self._fault:
            return "the station does not answer: check its range, channel and this robot's key"
        return self._fault

    def follow(self, run: Path) -> None:
        self._runs.append(run)
        self._vitals.folders["run"] = run

    def run(self, stopping: threading.Event) -> None:
        while True:
            try:
                self._run(stopping)
            except Exception as error:  # The robot's own work must not end with its link.
                self._fault = f"nothing is sent: {describe(error)}"
            if stopping.wait(_RETRY_S):
                return

    def _run(self, stopping: threading.Event) -> None:
        with (
            closing(Outbox(self._folder)) as outbox,
            closing(Transceiver(self.plan, self._open_radio, self._folder)) as transceiver,
        ):
            sender = Sender(transceiver, outbox, self._key, self._vitals.status)
            sender.figures = self.figures
            followed, was_armed = 0, None
            while not stopping.is_set() or self._runs[followed:]:
                for run in self._runs[followed:]:
                    sender.follow(run)
                    followed += 1
                if was_armed != (was_armed := self._vitals.is_armed):
                    sender.renew_status()
                if self._vitals.is_starting():
                    transceiver.receive(_STEP_S)
                else:
                    sender.step(_STEP_S)
                self._fault = sender.fault
            sender.part(_PARTING_S)
