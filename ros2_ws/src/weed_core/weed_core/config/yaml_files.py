"""Short YAML files that people write."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml

from weed_core.common.errors import WeedscoutError

Parsed = TypeVar("Parsed")

_MAX_BYTES = 1_000_000


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text: YAML 1.1 would read 035 as 29, and a species "no" as false."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        names = set()
        for key, _ in node.value:
            if key.value in names:
                raise ValueError(f"line {key.start_mark.line + 1} gives {key.value} a second time")
            names.add(key.value)
        return mapping


def read_yaml(
    path: Path, what: str, parse: Callable[[object], Parsed], tidy: Callable[[str], str] = str
) -> Parsed:
    """`parse` gets text, lists and dicts, and raises ValueError or WeedscoutError with a cause."""
    text = tidy(read_yaml_text(path, what))
    with _naming_faults(path, what):
        return parse(yaml.load(text, _TextLoader))


def read_yaml_text(path: Path, what: str) -> str:
    with _naming_faults(path, what), path.open("rb") as file:
        if len(content := file.read(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise ValueError("it is larger than 1 MB")
        text: str = yaml.reader.Reader(content).buffer.rstrip("\0").lstrip("\N{BYTE ORDER MARK}")
    # Tabs, and the hard spaces of a paste from the web, look like the spaces that YAML wants.
    return text.replace("\N{NO-BREAK SPACE}", " ").replace("\r\n", "\n").expandtabs(2)


@contextmanager
def _naming_faults(path: Path, what: str) -> Iterator[None]:
    try:
        yield
        return
    except OSError as error:
        cause = error.strerror
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"line {line} is not YAML: {error.problem}"
    except (yaml.YAMLError, RecursionError):
        cause = "it is not YAML in UTF-8"
    except (ValueError, WeedscoutError) as error:
        cause = str(error)
    raise WeedscoutError(f"cannot use the {what} {path}: {cause}")
