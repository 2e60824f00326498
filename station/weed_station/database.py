"""Opening the station's database: a SQLite file, or PostgreSQL by URL."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_station import schema
from weed_station.migration import migrate

# For a lock or a connection. A packet that cannot be stored by then is sent again.
WAIT_S = 5
_POSTGRESQL = ("postgres", "postgresql", "postgresql+psycopg")
_URL_FORM = (
    "the database must be a file, or postgresql://USER:PASSWORD@HOST/NAME; "
    "in a password, write @ as %40"
)


def open_database(url_or_path: str | Path) -> Engine:
    """Creates the tables if they are missing, and brings older ones up to date."""
    is_url = isinstance(url_or_path, str) and re.search(r":/|password=", url_or_path)
    engine = _postgresql(str(url_or_path)) if is_url else _sqlite(Path(url_or_path).expanduser())
    try:
        with plain_errors(engine), engine.begin() as connection:
            _check_format(connection)
    except WeedscoutError:
        engine.dispose()
        raise
    return engine


def name_of(engine: Engine) -> str:
    """With no password, which may also stand in the URL's query."""
    url = engine.url
    if engine.name == "sqlite":
        return str(url.database)
    return str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))


@contextmanager
def plain_errors(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise WeedscoutError(f"cannot use the database {name_of(engine)}: {cause}") from None


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction with no other writer beside it. Readers go on."""
    with plain_errors(engine), engine.begin() as connection:
        _lock(connection)
        yield connection


def _lock(connection: Connection) -> None:
    if connection.engine.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('weedscout'))")


def _sqlite(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    # It holds the robots' keys. SQLite gives its journals the file's permissions.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    if path.is_file() and not path.stat().st_size:
        path.chmod(0o600)
    url = URL.create("sqlite", database=str(path.resolve()))
    engine = create_engine(url, connect_args={"timeout": WAIT_S}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Of two programs that switch a new file at once, one is refused. The other does it.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA journal_size_limit = {2**24}")

    return engine


def _postgresql(text: str) -> Engine:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise WeedscoutError(_URL_FORM) from None
    # With a bare @ in it, the end of a password would be read as the host's name, and shown.
    if url.drivername not in _POSTGRESQL or text.count("@") > 1:
        raise WeedscoutError(_URL_FORM)
    defaults = {"connect_timeout": str(WAIT_S), "tcp_user_timeout": "30000"}
    options = " ".join([f"-c lock_timeout={WAIT_S}s", *url.normalized_query.get("options", ())])
    query = {**defaults, **url.query, "options": options, "client_encoding": "utf8"}
    with needs_extra("postgres"):
        url = url.set(drivername="postgresql+psycopg", query=query)
        return create_engine(url, pool_pre_ping=True, hide_parameters=True)


def _check_format(connection: Connection) -> None:
    name = name_of(connection.engine)
    if not inspect(connection).has_table(schema.station.name):
        _lock(connection)
        present = set(inspect(connection).get_table_names())
        if schema.station.name not in present:
            if taken := present & set(schema.metadata.tables):
                raise WeedscoutError(
                    f"{name} has another program's table {min(taken)}; choose an empty database"
                )
            schema.metadata.create_all(connection, checkfirst=False)
            connection.execute(schema.station.insert(), {"format_version": schema.FORMAT_VERSION})
    elif connection.scalar(select(schema.station)) == 1:
        _lock(connection)
        if connection.scalar(select(schema.station)) == 1:
            migrate(connection)
    if connection.scalar(select(schema.station)) != schema.FORMAT_VERSION:
        raise WeedscoutError(f"{name} is from a later weedscout: upgrade to open it")
