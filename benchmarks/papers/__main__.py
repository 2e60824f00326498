"""Usage: python -m benchmarks.papers DATA [TABLE...]

DATA holds the data sets that docs/validation/data.md lists. The tables are default, networks,
enhancement, eca, few_shot and ten_shots. Models that are not in runs/papers yet are trained first.
"""

import sys
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.process import configure_libraries

TABLES = ("default", "networks", "enhancement", "eca", "few_shot", "ten_shots")


def main() -> None:
    data, *tables = sys.argv[1:] or [""]
    if not data or not set(tables) <= set(TABLES):
        sys.exit(__doc__)
    configure_libraries()
    from benchmarks.papers import tables as makers
    from benchmarks.papers.study import Study
    from weed_training.processes import this_process

    with this_process() as process:
        try:
            for table in tables or TABLES:
                getattr(makers, table)(Study(Path(data), Path("runs/papers"), process))
        except WeedscoutError as error:
            sys.exit(str(error))


main()
