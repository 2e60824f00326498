"""Working on several pictures at once. Decoders and OpenCV release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from weed_core.common.errors import BadImageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds a full-size photo.
_MAX_WORKERS = 4


def ahead(items: Iterator[Item], how_many: Callable[[Item], int] = lambda _: 4) -> Iterator[Item]:
    """Every item, with another thread making the next few while the caller works on this one."""
    with ThreadPoolExecutor(1) as maker:
        coming = deque([maker.submit(next, items, None)])
        while (item := coming.popleft().result()) is not None:
            wanted = how_many(item) - len(coming)
            coming.extend(maker.submit(next, items, None) for _ in range(wanted))
            yield item


def map_photos(
    work: Callable[[Item], Result], items: Iterable[Item], report: Callable[[BadImageError], None]
) -> Iterator[tuple[Item, Result]]:
    """In order, and only a few ahead of the caller. Bad photos are reported and left out."""
    workers = min(_MAX_WORKERS, os.cpu_count() or 1)
    started: deque[tuple[Item, Future[Result]]] = deque()

    def finish_down_to(backlog: int) -> Iterator[tuple[Item, Result]]:
        while len(started) > backlog:
            item, outcome = started.popleft()
            try:
                yield item, outcome.result()
            except BadImageError as error:
                report(error)

    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            started.append((item, pool.submit(work, item)))
            yield from finish_down_to(2 * workers)
        yield from finish_down_to(0)
