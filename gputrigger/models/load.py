"""One entry point for every kind of model."""

import json
import os
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from ..errors import ModelError
from . import file, foreign
from .archive import loading
from .catboost_json import from_catboost_json
from .isolation import read_isolated
from .model import Model

_FOREIGN = {
    b"CBM1": foreign.read_cbm,
    b"tree\n": foreign.read_lightgbm,
    b"tree\r\n": foreign.read_lightgbm,
    b"{L": foreign.read_xgboost_ubjson,
    b"\3\0\0\0": foreign.read_treelite,  # its major version
    b"\4\0\0\0": foreign.read_treelite,
}


def _from_bytes(data: bytes) -> Model:
    if data.startswith(b"PK"):
        return file.read(data)
    for start, reader in _FOREIGN.items():
        if data.startswith(start):
            return read_isolated(reader, data)
    if data.startswith(b"\x80"):
        raise ModelError("pickles are not opened: unpickle it yourself, pass the object to load_model and save that")
    try:
        content = json.loads(data)
    except ValueError as error:
        raise ModelError(f"it is in no known model format, or is damaged (as JSON: {error})") from None
    if isinstance(content, dict) and content.keys() & {"oblivious_trees", "trees"}:
        return from_catboost_json(content)
    if isinstance(content, dict) and "learner" in content:
        return read_isolated(foreign.read_xgboost_json, data)
    raise ModelError("it is JSON, but no model of CatBoost or XGBoost")


def load_model(source: Any) -> Model:
    """Load trees or a network from a file or a live object; 'toy' names the packaged one.

    Files are recognised by their content: gputrigger's own, CatBoost JSON or .cbm, XGBoost JSON or
    UBJSON, LightGBM text, or a Treelite checkpoint. Objects may also be scikit-learn's or cuML's forests.
    """
    if isinstance(source, Model):
        return source
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else type(source).__name__
    with loading(name):
        if not is_path:
            return replace(foreign.from_object(source), source=name)
        path = resources.files("gputrigger.data") / "toy.gtm" if source == "toy" else Path(source)
        return replace(_from_bytes(path.read_bytes()), source=name)
