"""What can be said about a training's outputs before it starts."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from ..errors import OutputError
from ..io.atomic import check_writable, protect_inputs
from ..settings import PathLike

_OTHER_FORMATS = (".json", ".tl", ".treelite", ".cbm", ".root", ".parquet", ".pq", ".csv", ".tsv", ".gz")


def check_model_output(model: PathLike, others: Iterable[PathLike | None], inputs: Iterable[object]) -> None:
    outputs, path = [model, *filter(None, others)], Path(model).expanduser()
    protect_inputs(outputs, inputs)
    if path.suffix.lower() in _OTHER_FORMATS:
        raise OutputError(f"{model}: a training writes gputrigger's own format; name the model .gtm")
    if path.is_file() and path.stat().st_size and path.suffix != ".gtm" and not zipfile.is_zipfile(path):
        raise OutputError(f"{model}: the model would replace this file, which is no earlier model")
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise OutputError(f"{model}: two outputs have the same name")
    for output in outputs:
        check_writable(output)
