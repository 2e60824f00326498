"""The station's radio settings, from options and from the robot's own parameter file."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

from weed_core.config.parameter_files import open_parameters
from weed_core.config.settings import build, fields_of
from weed_core.hardware.radios.settings import RadioSettings


def with_radio_options(command: Callable[..., None]) -> Callable[..., None]:
    """Puts an option for each setting in the place of the command's **keywords."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for about in fields_of(RadioSettings):
        text = about.metadata["description"]
        if choices := about.metadata["choices"]:
            text += f" One of {', '.join(choices)}."
        default = f"  [default: {about.default}]" if about.default else ""
        option = typer.Option(help=text + default)
        kind: Any = Annotated[Optional[type(about.default)], option]  # noqa: UP045
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(about.name, keyword, default=None, annotation=kind))
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def radio_settings(params: Path | None, options: Mapping[str, Any]) -> RadioSettings:
    with open_parameters(params) as file:
        if params and "radio" not in file.given("bridge"):
            raise ValueError("it sets no radio in the bridge's ros__parameters")
        from_file = file.settings("bridge", RadioSettings)
    given = {name: value for name, value in options.items() if value is not None}
    return build(RadioSettings, vars(from_file) | given)
