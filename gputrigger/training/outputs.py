"""What can be said about a training's outputs before it starts."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import OutputError
from ..io.atomic import check_writable, protect_inputs
from ..models.file import format_of


def check_model_output(model: str, others: Iterable[str | None], inputs: Iterable[object]) -> None:
    if format_of(model) != "gputrigger":
        raise OutputError(f"{model}: only gputrigger's own format holds all of a model; name it .gtm, then export it")
    outputs = [model, *filter(None, others)]
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise OutputError(f"{model}: two outputs have the same name")
    protect_inputs(outputs, inputs)
    for output in outputs:
        check_writable(output)
