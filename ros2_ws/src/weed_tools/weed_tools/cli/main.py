"""The entry point, and the one place where failures become messages."""

import io
import sys

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.process import configure_libraries, unwinding_on_interrupt


def main() -> None:
    configure_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name is printed as it is on the disk
        sys.stdout.reconfigure(errors="surrogateescape")
    try:
        with unwinding_on_interrupt():
            from weed_tools.cli.app import build_app  # here, as Ctrl-C may come while it loads

            build_app()(prog_name="weedscout")
    except (WeedscoutError, OSError) as error:
        print(f"weedscout: {describe(error)}", file=sys.stderr)
        sys.exit(1)
