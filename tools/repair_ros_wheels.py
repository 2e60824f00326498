"""Points the ROS wheels' CMake files at this Python's headers instead of their builder's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy

_BUILDER_FOLDER = re.compile(r'/opt/python/cp3[^;"]*')


def _local_folder(match: re.Match[str]) -> str:
    return numpy.get_include() if "numpy" in match[0] else sysconfig.get_path("include")


def main() -> None:
    for path in Path(sys.prefix).glob("share/*/cmake/*.cmake"):
        text, repairs = _BUILDER_FOLDER.subn(_local_folder, path.read_text())
        if repairs:
            path.unlink()  # it may be a hard link into the installer's cache
            path.write_text(text)


if __name__ == "__main__":
    main()
