"""All nodes in one process, so that frames pass between them by reference."""

from weed_perception import NODE_NAMES
from weed_perception.main import run


def main() -> None:
    # They stop in this order, so the valves close first, and the mapper saves the last report.
    run("sprayer", *NODE_NAMES, "recorder")
