"""Speed, measured through each interface that users call. See docs/validation/speed.md."""

from weed_core.common.process import configure_libraries

configure_libraries()
