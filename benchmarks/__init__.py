"""Speed, measured through each interface that users call. docs/speed.md has the method."""

from weed_core.common.process import configure_libraries

configure_libraries()
