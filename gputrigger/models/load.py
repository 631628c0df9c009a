"""One entry point for every kind of model."""

import json
import os
import re
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from ..errors import ModelError, blaming, optional
from . import file
from .catboost_json import from_catboost_json
from .forest import Forest, treelite_module
from .model import Model


def _ordinary(treelite: Any, names: Iterable[str] | None, input_type: str) -> Model:
    listed = () if names is None else tuple(map(str, names))
    made_up = listed == tuple(f"Column_{i}" for i in range(len(listed)))
    return Model(Forest(treelite, input_type), None if made_up else listed)


def _from_catboost(model: Any) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        return from_catboost_json(json.loads(path.read_bytes()))


def _from_object(model: Any) -> Model:
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "catboost" in libraries:
        return _from_catboost(model)
    if "xgboost" in libraries:
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        if booster is not model and hasattr(booster, "best_iteration"):
            booster = booster[: booster.best_iteration + 1]  # as the estimator's own predict does
        return _from_bytes(bytes(booster.save_raw("json")))
    if "lightgbm" in libraries:
        booster = getattr(model, "booster_", model)
        return _from_bytes(booster.model_to_string().encode())
    names = getattr(model, "feature_names_in_", None)
    if "cuml" in libraries:
        return _ordinary(model.as_treelite(), names, "float32")
    if "sklearn" in libraries:
        input_type = "float64" if type(model).__name__.startswith("Hist") else "float32"
        return _ordinary(treelite_module().sklearn.import_model(model), names, input_type)
    if "treelite" in libraries:
        return Model(Forest.from_bytes(model.serialize_bytes()))
    raise ModelError("it is neither a path nor a model of CatBoost, XGBoost, LightGBM, scikit-learn, cuML or Treelite")


def _treelite_reads(loader: str, data: bytes, **options: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        path.write_bytes(data)
        return getattr(treelite_module().frontend, loader)(path, **options)


def _from_lightgbm_text(data: bytes) -> Model:
    if b"\nend of trees" not in data:
        raise ModelError("the LightGBM file is cut short")
    if b"\nis_linear=1" in data or re.search(rb"\ndecision_type=.*\b[4-7]\b", data):
        raise ModelError("LightGBM's linear_tree and zero_as_missing are not supported")
    names = re.search(rb"^feature_names=(.*)$", data, re.MULTILINE)
    return _ordinary(
        _treelite_reads("load_lightgbm_model", data), names[1].decode().split() if names else None, "float64"
    )


def _ubjson_names(data: bytes) -> list[str] | None:
    """XGBoost writes the list as a count, then each name behind its length."""
    found = re.search(rb"feature_names\[#L(.{8})", data, re.DOTALL)
    names, at = [], found.end() if found else 0
    for _ in range(min(int.from_bytes(found[1]), len(data)) if found else 0):
        size = int.from_bytes(data[at + 2 : at + 10])
        names.append(data[at + 10 : at + 10 + size].decode())
        at += 10 + size
    return names or None


def _from_bytes(data: bytes) -> Model:
    if data.startswith(b"PK"):
        return file.read(data)
    if data.startswith(b"CBM1"):
        return _from_catboost(optional("catboost", "train", "reading a .cbm file").CatBoost().load_model(blob=data))
    if data.startswith((b"tree\n", b"tree\r\n")):
        return _from_lightgbm_text(data.replace(b"\r\n", b"\n"))
    if data.startswith(b"{L"):
        return _ordinary(
            _treelite_reads("load_xgboost_model", data, format_choice="ubjson"), _ubjson_names(data), "float32"
        )
    if data[1:4] == bytes(3) and data[0] in (3, 4):  # Treelite's major version
        return Model(Forest.from_bytes(data))
    if data.startswith(b"\x80"):
        raise ModelError("pickles are not opened: unpickle it yourself, pass the object to load_model and save that")
    try:
        content = json.loads(data)
    except ValueError as error:
        raise ModelError(f"it is in no known model format, or is damaged (as JSON: {error})") from None
    if isinstance(content, dict) and content.keys() & {"oblivious_trees", "trees"}:
        return from_catboost_json(content)
    if isinstance(content, dict) and "learner" in content:
        treelite = _treelite_reads("load_xgboost_model", data.removeprefix(b"\xef\xbb\xbf"), format_choice="json")
        return _ordinary(treelite, content["learner"].get("feature_names"), "float32")
    raise ModelError("it is JSON, but no model of CatBoost or XGBoost")


def load_model(source: Any) -> Model:
    """Load a tree model from a file or a live object; 'toy' names the packaged one.

    Files are recognised by their content: gputrigger's own, CatBoost JSON or .cbm, XGBoost JSON or
    UBJSON, LightGBM text, or a Treelite checkpoint. Objects may also be scikit-learn's or cuML's forests.
    """
    if isinstance(source, Model):
        return source
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else type(source).__name__
    with blaming(ModelError, f"{name}: cannot load the model"):
        try:
            if not is_path:
                return replace(_from_object(source), source=name)
            path = resources.files("gputrigger.data") / "toy.gtm" if source == "toy" else Path(source)
            return replace(_from_bytes(path.read_bytes()), source=name)
        except ModelError as error:
            raise ModelError(f"{name}: cannot load the model: {error}") from None
        except KeyError as error:
            raise ModelError(f"{name}: cannot load the model: it has no entry {error}") from None
