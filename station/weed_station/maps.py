"""A run's blocks, and the coarser squares that are kept in step with them."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from weed_core.telemetry.records import Block
from weed_station.cells import Cells, unpack
from weed_station.rows import merge
from weed_station.schema import SQUARE_SPANS, blocks, runs, squares

Change = tuple[int, int, Cells, int]  # column, row, and cells to add (1) or take away (-1)

_BLOCK = select(blocks).where(*(key == bindparam(key.name) for key in blocks.primary_key))


def put_block(connection: Connection, block: Block) -> list[Change]:
    key = {"run": block.run, "column": block.column, "row": block.row}
    old = connection.execute(_BLOCK, key).first()
    if old and (old.revision, old.side) >= (block.revision, block.side):
        return []
    counts = {kind: counts.astype(float) for kind, counts in block.counts.items()}
    cells = Cells(block.seen.astype(float), counts)
    row = key | {"revision": block.revision, "side": block.side, "cells": cells.pack()}
    merge(connection, blocks, [row], revision="new", side="new", cells="new")
    gone = [(block.column, block.row, unpack(old.cells, old.side), -1)] if old else []
    return [*gone, (block.column, block.row, cells, 1)]


def stored_blocks(connection: Connection, run: int) -> list[Change]:
    found = connection.execute(select(blocks).where(blocks.c.run == run))
    return [(block.column, block.row, unpack(block.cells, block.side), 1) for block in found]


def sum_up(
    connection: Connection, run: int, block_m: int, of_tiles: bool, changes: Iterable[Change]
) -> None:
    """Brings the squares and the run's bounds up to date."""
    sums: dict[tuple[int, int, int, int], list[float]] = {}
    columns, rows = set(), set()
    for column, row, cells, sign in changes:
        columns.add(column)
        rows.add(row)
        for kind, amount, mixed in cells.sums(block_m, of_tiles):
            for span in SQUARE_SPANS:
                square = sums.setdefault((span, kind, column // span, row // span), [0.0, 0.0])
                square[0] += sign * amount
                square[1] += sign * mixed
    if not sums:
        return
    names = squares.c.keys()
    added = [dict(zip(names, (run, *key, *sums[key]), strict=True)) for key in sorted(sums)]
    merge(connection, squares, added, amount="sum", mixed="sum")
    bounds = {"run": run, "first_column": min(columns), "last_column": max(columns)}
    bounds |= {"first_row": min(rows), "last_row": max(rows)}
    rules = {"first_column": "min", "last_column": "max", "first_row": "min", "last_row": "max"}
    merge(connection, runs, [bounds], **rules)
