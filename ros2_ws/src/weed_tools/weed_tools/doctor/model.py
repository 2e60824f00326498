"""The model, and the back ends that could run it."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import AUTO, SEGMENTER, TENSORRT
from weed_core.inference.backends import check_backends
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.doctor.findings import FAILURE, NOT_SET_UP, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot


def check_model(robot: Robot) -> Iterator[Finding]:
    settings, has_tensorrt = replace(robot[PipelineSettings], mask=""), False
    for backend in check_backends():
        if backend.works:
            has_tensorrt |= backend.name == TENSORRT
            yield Finding("back end", OK, f"{backend.name} {backend.version} on {backend.device}")
        elif backend.is_expected:
            yield Finding("back end", WARNING, f"{backend.name}: {backend.fault}", backend.remedy)
        else:
            yield Finding("back end", NOT_SET_UP, f"{backend.name}: there is no NVIDIA GPU")
    try:
        models = Pipeline(settings).detector.models
        for model in models:
            model.try_out()
    except WeedscoutError as error:
        remedy = robot.set("model, crop, watch and backend to ones that exist")
        yield Finding("model", FAILURE, str(error), remedy)
        return
    message = ", and ".join(f"{model.path.name} runs on {model.backend}" for model in models)
    values = {"backend": models[0].backend}
    slow = next((model for model in models if model.backend != TENSORRT), None)
    if has_tensorrt and settings.backend == AUTO and slow:
        cause = f"{message}: {slow.network.fault or 'it has no engine yet'}"
        name = settings.model if slow is models[0] and settings.model else SEGMENTER
        remedy = f"Build one: weedscout engine --model {shlex.quote(name)}"
        yield Finding("model", WARNING, cause, remedy, values)
    else:
        yield Finding("model", OK, message, values=values)
