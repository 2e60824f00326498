"""Failures that are the user's to fix, so they are shown as one message and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

_MAX_FAULTS_SHOWN = 50


class WeedscoutError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class BadImageError(WeedscoutError):
    """One photo or frame is unusable. The next may be fine."""

    @staticmethod
    def raise_all(faults: "list[BadImageError]") -> None:
        """For work that needs every photo, so that the user can mend them all at once."""
        lines = [str(fault) for fault in faults[:_MAX_FAULTS_SHOWN]]
        if len(faults) > len(lines):
            lines.append(f"and {len(faults) - len(lines)} more")
        if lines:
            raise WeedscoutError("\n".join(lines))


class SourceLostError(WeedscoutError):
    """A camera or stream is absent or has stopped. Opening it again may work."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports of what only that extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise WeedscoutError(
            f"this needs {error.name}: in weedscout's folder, run pip install '.[{extra}]'"
        ) from error


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, WeedscoutError | OSError) else repr(error)
