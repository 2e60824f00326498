"""The robot's page. It has a process of its own, so that nothing it does holds up a frame."""

import os

from weed_perception.main import configure_process

_NICENESS = 5


def main() -> None:
    os.nice(_NICENESS)
    configure_process()
    from weed_bringup.page_node import run_page

    raise SystemExit(run_page())
