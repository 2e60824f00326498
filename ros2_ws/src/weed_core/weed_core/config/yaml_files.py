"""Short YAML files that people write."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import decode_text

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


def read_yaml(path: Path, what: str, parse: Callable[[object], Parsed]) -> Parsed:
    """`parse` gets text, lists and dicts, and raises ValueError or WeedscoutError with a cause."""
    with yaml_text(path, what) as text:
        return parse(yaml.load(text, _TextLoader))


def values_of(node: yaml.Node) -> Any:
    """As text, lists and dicts."""
    return _TextLoader("").construct_object(node, deep=True)


@contextmanager
def yaml_text(path: Path, what: str) -> Iterator[str]:
    """A fault that is raised within is told as the file's."""
    try:
        with path.open("rb") as file:
            if len(content := file.read(_MAX_BYTES + 1)) > _MAX_BYTES:
                raise ValueError("it is larger than 1 MB")
        text = decode_text(content).removeprefix("%YAML:1.0")  # OpenCV's, which is no YAML
        # Tabs, and the hard spaces of a paste from the web, look like the spaces that YAML wants.
        yield text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
        return
    except OSError as error:
        cause = error.strerror
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"line {line} is not YAML: {error.problem}"
    except (yaml.YAMLError, RecursionError):
        cause = "it is not YAML"
    except (ValueError, WeedscoutError) as error:
        cause = str(error)
    raise WeedscoutError(f"cannot use the {what} {path}: {cause}")
