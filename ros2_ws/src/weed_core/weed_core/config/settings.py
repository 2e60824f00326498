"""Settings as dataclasses whose fields carry a description and a range."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import Field, field, fields
from typing import Any, TypeVar

from weed_core.common.errors import WeedscoutError

Settings = TypeVar("Settings")
Value = TypeVar("Value", bool, int, float, str)

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def setting(
    default: Value,
    description: str,
    limits: tuple[Value, Value] | None = None,
    choices: Collection[str] = (),
) -> Value:
    about = {"description": description, "limits": limits, "choices": choices}
    return field(default=default, metadata=about)


def fields_of(kind: type[Any]) -> tuple[Field[Any], ...]:
    return fields(kind)


def build(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    """The settings with those values of `given` that are theirs, each checked."""
    return kind(**{f.name: _checked(f, given[f.name]) for f in fields_of(kind) if f.name in given})


def refuse_unknown(names: Iterable[str], kinds: Iterable[type[Any]]) -> None:
    known = [about.name for kind in kinds for about in fields_of(kind)]
    for name in names:
        refuse_unless_among(name, known)


def refuse_unless_among(name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"; did you mean {nearest[0]}?" if nearest else ""
        raise WeedscoutError(f"there is no parameter called {name}{hint}")


def _checked(about: Field[Any], value: Any) -> Any:
    wanted = type(about.default)
    # YAML reads 1 where 1.0 is meant, and a number where camera 0 is meant.
    if type(value) is int and wanted in (float, str):
        value = wanted(value)
    elif type(value) is float and wanted is int and value.is_integer():
        value = int(value)
    elif type(value) is float and wanted is str and about.name.endswith("_m"):  # one for all
        value = str(value)
    elif type(value) is list and wanted is str:  # species, written as a YAML list
        value = ", ".join(map(str, value))
    limits, choices = about.metadata["limits"], about.metadata["choices"]
    if type(value) is not wanted:
        rule = _KINDS[wanted]
    elif limits and not limits[0] <= value <= limits[1]:
        rule = f"from {limits[0]} to {limits[1]}"
    elif choices and value not in choices:
        rule = f"one of {', '.join(choices)}"
    else:
        return value
    raise WeedscoutError(f"parameter {about.name} must be {rule}, not {value!r}")
