"""A run's blocks, and the coarser squares that are kept in step with them."""

from collections.abc import Iterable

from sqlalchemy import Connection, Table, select

from weed_core.telemetry.records import Block
from weed_station.cells import Cells, unpack
from weed_station.rows import merge
from weed_station.schema import SQUARE_SPANS, blocks, squares

Change = tuple[int, int, Cells, int]  # column, row, and cells to add (1) or take away (-1)


def put_block(connection: Connection, block: Block, table: Table) -> tuple[list[Change], int]:
    """Also returns by how much the block's revision has risen."""
    key = {"run": block.run, "column": block.column, "row": block.row}
    old = connection.execute(select(table).filter_by(**key)).first()
    if old and (old.revision, old.side) >= (block.revision, block.side):
        return [], 0
    counts = {kind: counts.astype(float) for kind, counts in block.counts.items()}
    cells = Cells(block.seen.astype(float), counts)
    row = key | {"revision": block.revision, "side": block.side, "cells": cells.pack()}
    merge(connection, table, [row], revision="new", side="new", cells="new")
    gone = [(block.column, block.row, unpack(old.cells, old.side), -1)] if old else []
    return [*gone, (block.column, block.row, cells, 1)], block.revision - (
        old.revision if old else 0
    )


def stored_blocks(connection: Connection, run: int, table: Table = blocks) -> list[Change]:
    found = connection.execute(select(table).where(table.c.run == run))
    return [(block.column, block.row, unpack(block.cells, block.side), 1) for block in found]


def sum_up(
    connection: Connection, run: int, block_m: int, of_tiles: bool, changes: Iterable[Change]
) -> dict[str, int]:
    """Brings the squares up to date. Returns the bounds of the changes."""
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
        return {}
    names = squares.c.keys()
    added = [dict(zip(names, (run, *key, *sums[key]), strict=True)) for key in sorted(sums)]
    merge(connection, squares, added, amount="sum", mixed="sum")
    bounds = {"first_column": min(columns), "last_column": max(columns)}
    return bounds | {"first_row": min(rows), "last_row": max(rows)}
