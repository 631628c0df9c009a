"""TOML settings, checked by pydantic, with errors that name the key."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from .errors import SettingsError, blaming, suggestion

PathLike = str | os.PathLike[str]


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Kind = TypeVar("Kind", bound=Settings)


def read_toml(path: PathLike) -> dict[str, Any]:
    with blaming(SettingsError, str(path)):
        values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    if not values:
        raise SettingsError(f"{path}: the file sets nothing")
    return values


def parse(kind: type[Kind], values: Mapping[str, Any], source: PathLike) -> Kind:
    try:
        return kind.model_validate(values)
    except pydantic.ValidationError as error:
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            keys = {key for model in Settings.__subclasses__() for key in model.model_fields}
            message = "unknown key." + suggestion(str(problem["loc"][-1]), keys - {problem["loc"][-1]})
        key = ".".join(map(str, problem["loc"]))
        raise SettingsError(f"{source}: {key}: {message}" if key else f"{source}: {message}") from None
