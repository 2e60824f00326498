"""Writing rows, the same way in both databases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Executable, Table, case, func
from sqlalchemy.dialects import postgresql, sqlite

Row = Mapping[str, Any]
_ROWS_AT_ONCE = 20_000
_RULES: dict[str, Callable[[Any, Any], Any]] = {
    "new": lambda old, new: new,
    "known": lambda old, new: func.coalesce(new, old),
    "sum": lambda old, new: old + new,
    "max": lambda old, new: case((old > new, old), else_=new),
    "min": lambda old, new: case((old < new, old), else_=new),
}


def merge(connection: Connection, table: Table, rows: Sequence[Row], **rules: str) -> None:
    """Adds rows. Where the key is taken, only columns with one of `_RULES` change."""
    if rows:
        connection.execute(_merging(connection.engine.name, table, *rules.items()), rows)


def load(
    connection: Connection, table: Table, names: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """For millions of rows. The values go to the driver as they are."""
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, names))})"
    rows = iter(rows)
    if connection.engine.name == "sqlite":
        statement = f"INSERT INTO {target} VALUES ({', '.join('?' * len(names))})"
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            connection.exec_driver_sql(statement, batch)
    else:
        cursor = connection.connection.cursor()
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


@cache
def _merging(dialect: str, table: Table, *rules: tuple[str, str]) -> Executable:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    changes = {name: _RULES[rule](table.c[name], insert.excluded[name]) for name, rule in rules}
    if not changes:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
