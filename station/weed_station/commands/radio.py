"""The station's radio settings, from options and from the robot's own parameter file."""

import inspect
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Optional

import typer

from weed_core.config.parameter_files import build_from_text, parameters_of, read_parameters
from weed_core.config.settings import build, fields_of, refuse_unknown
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

    from_file = read_parameters(params, _parse) if params else RadioSettings()
    given = {name: value for name, value in options.items() if value is not None}
    return build(RadioSettings, vars(from_file) | given)


def _parse(document: object) -> RadioSettings:
    given = parameters_of(document, "bridge")
    if "radio" not in given:
        raise ValueError("it sets no radio in the bridge's ros__parameters")
    # The bridge has other parameters too, so only what is nearly one of ours is a mistake.
    ours = list(vars(RadioSettings()))
    slips = [name for name in given if get_close_matches(name.lower(), ours, cutoff=0.85)]
    refuse_unknown(slips, [RadioSettings])
    return build_from_text(RadioSettings, given)
