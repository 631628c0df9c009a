"""Models that other libraries' native code must parse: live objects, and their files."""

import json
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ModelError, optional
from .catboost_json import from_catboost_json
from .forest import Forest, treelite_module
from .model import Model


def _ordinary(treelite: Any, names: Iterable[str] | None, input_type: str) -> Model:
    listed = () if names is None else tuple(map(str, names))
    made_up = listed == tuple(f"Column_{i}" for i in range(len(listed)))
    return Model(Forest(treelite, input_type), None if made_up else listed)


def _treelite_reads(loader: str, data: bytes, **options: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        path.write_bytes(data)
        return getattr(treelite_module().frontend, loader)(path, **options)


def _from_catboost(model: Any) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        return from_catboost_json(json.loads(path.read_bytes()))


def read_cbm(data: bytes) -> Model:
    return _from_catboost(optional("catboost", "train", "reading a .cbm file").CatBoost().load_model(blob=data))


def read_treelite(data: bytes) -> Model:
    return Model(Forest.from_bytes(data))


def read_lightgbm(data: bytes) -> Model:
    data = data.replace(b"\r\n", b"\n")
    if b"\nend of trees" not in data:
        raise ModelError("the LightGBM file is cut short")
    if re.search(rb"\nis_linear=1|\ndecision_type=.*\b[4-7]\b|\npandas_categorical:\[\[", data):
        raise ModelError("LightGBM's linear_tree, zero_as_missing and pandas categories are not supported")
    names = re.search(rb"^feature_names=(.*)$", data, re.MULTILINE)
    return _ordinary(
        _treelite_reads("load_lightgbm_model", data), names[1].decode().split() if names else None, "float64"
    )


def read_xgboost_json(data: bytes) -> Model:
    content = json.loads(data)
    learner = content["learner"]
    attributes, booster = learner.get("attributes", {}), learner["gradient_booster"]
    if "scikit_learn" in attributes and "best_iteration" in attributes:  # the estimator predicts with no later tree
        trees = booster.get("gbtree", booster)["model"]
        trees["iteration_indptr"] = trees["iteration_indptr"][: int(attributes["best_iteration"]) + 2]
        count = trees["iteration_indptr"][-1]
        trees["gbtree_model_param"]["num_trees"] = str(count)
        for owner, key in ((trees, "trees"), (trees, "tree_info"), (booster, "weight_drop")):
            del owner.get(key, [])[count:]
    treelite = _treelite_reads("load_xgboost_model", json.dumps(content).encode(), format_choice="json")
    return _ordinary(treelite, learner.get("feature_names"), "float32")


def read_xgboost_ubjson(data: bytes) -> Model:
    if b"scikit_learn" in data and b"best_iteration" in data:
        raise ModelError("an XGBoost estimator that stopped early must be saved as JSON, not UBJSON")
    # The names are a count, then each one behind its length.
    found = re.search(rb"feature_names\[#L(.{8})", data, re.DOTALL)
    names, at = [], found.end() if found else 0
    for _ in range(min(int.from_bytes(found[1]), len(data)) if found else 0):
        size = int.from_bytes(data[at + 2 : at + 10])
        names.append(data[at + 10 : at + 10 + size].decode())
        at += 10 + size
    return _ordinary(_treelite_reads("load_xgboost_model", data, format_choice="ubjson"), names, "float32")


def _from_xgboost(model: Any) -> Model:
    booster = model
    if hasattr(model, "get_booster"):
        if model.missing is not None and not np.isnan(model.missing):
            raise ModelError(f"missing={model.missing} is not supported: pass get_booster(), and NaN for such inputs")
        booster = model.get_booster()
        if hasattr(booster, "best_iteration"):
            booster = booster[: booster.best_iteration + 1]
    return read_xgboost_json(bytes(booster.save_raw("json")))


def from_object(model: Any) -> Model:
    libraries = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "catboost" in libraries:
        return _from_catboost(model)
    if "xgboost" in libraries:
        return _from_xgboost(model)
    if "lightgbm" in libraries:
        return read_lightgbm(getattr(model, "booster_", model).model_to_string().encode())
    names = getattr(model, "feature_names_in_", None)
    if "cuml" in libraries:
        return _ordinary(model.as_treelite(), names, "float32")
    if "sklearn" in libraries:
        input_type = "float64" if type(model).__name__.startswith("Hist") else "float32"
        return _ordinary(treelite_module().sklearn.import_model(model), names, input_type)
    if "treelite" in libraries:
        return read_treelite(model.serialize_bytes())
    raise ModelError("it is neither a path nor a model of CatBoost, XGBoost, LightGBM, scikit-learn, cuML or Treelite")
