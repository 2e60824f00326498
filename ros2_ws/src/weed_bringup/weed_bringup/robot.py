"""All nodes in one process, so that frames pass between them by reference."""

from weed_perception.main import run

NODES = ("camera", "enhancer", "classifier")


def main() -> None:
    run(*NODES)
