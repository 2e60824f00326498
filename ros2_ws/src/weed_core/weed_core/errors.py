"""Failures that are the user's to fix, so they are shown as one message and no traceback."""


class WeedscoutError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class BadImageError(WeedscoutError):
    """One photo or frame is unusable. The next may be fine."""


class SourceLostError(WeedscoutError):
    """A camera or stream is absent or has stopped. Opening it again may work."""


def describe(error: WeedscoutError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
