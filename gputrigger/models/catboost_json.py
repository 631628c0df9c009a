"""CatBoost's JSON model format, in and out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import ModelError
from .forest import Forest
from .model import Model
from .oblivious import MAX_FEATURES, ObliviousTrees
from .to_treelite import Node, Test, build_treelite

FEATURE_SET_KEY = "gputrigger_feature_set"


class _Features:
    """The model's input columns, and the meaning of a split."""

    def __init__(self, info: dict[str, Any]) -> None:
        floats = info.get("float_features") or []
        for kind in ("text", "embedding"):
            if info.get(f"{kind}_features"):
                raise ModelError(f"{kind} features are not supported")
        self.categorical = info.get("categorical_features") or []
        listed = {f.get("flat_feature_index", f["feature_index"]): f for f in floats + self.categorical}
        if not floats or not all(type(column) is int and 0 <= column < MAX_FEATURES for column in listed):
            raise ModelError(f"it must list float features, with indices in 0..{MAX_FEATURES - 1}")
        self.column_of = {f["feature_index"]: f.get("flat_feature_index", f["feature_index"]) for f in floats}
        columns = [listed.get(column, {}) for column in range(max(listed) + 1)]
        self.nan_is_high = [bool(f.get("has_nans")) and f.get("nan_value_treatment") == "AsTrue" for f in columns]
        names = [f.get("feature_id") or str(i) for i, f in enumerate(columns)]
        self.names = None if names == [str(i) for i in range(len(names))] else tuple(names)
        self.by_index = [(f["feature_index"], border) for f in floats for border in f.get("borders") or []]

    def test(self, split: dict[str, Any]) -> Test:
        if (kind := split.get("split_type", "FloatFeature")) != "FloatFeature":
            if kind not in ("OneHotFeature", "OnlineCtr"):
                raise ModelError(f"splits of the type {kind!r} are not supported")
            names = ", ".join(f.get("feature_id") or str(f["flat_feature_index"]) for f in self.categorical)
            raise ModelError(f"categorical splits are not supported: it has {kind} splits, on the features {names}")
        feature, border = split["float_feature_index"], split["border"]
        if feature not in self.column_of:
            raise ModelError(f"a split reads feature {feature}, which the model does not list")
        # CatBoost itself goes by split_index alone, so a file in which the two differ has two meanings.
        if self.by_index and (index := split.get("split_index")) is not None:
            listed = self.by_index[index] if 0 <= index < len(self.by_index) else (None, 0)
            if listed != (feature, border) and (listed[0] != feature or np.float32(listed[1]) != np.float32(border)):
                raise ModelError(f"a split's border {border} is not the one that its split_index {index} names")
        column = self.column_of[feature]
        return Test(column, border, self.nan_is_high[column])


def _nodes(root: dict[str, Any], features: _Features) -> Iterator[Node]:
    queue = [root]
    for node in queue:
        if "split" in node:
            yield features.test(node["split"]), len(queue), len(queue) + 1
            queue += node["left"], node["right"]
        else:
            yield np.atleast_1d(np.asarray(node["value"], np.float64))


def _oblivious(trees: list[Any], features: _Features, scale: float, bias: np.ndarray) -> ObliviousTrees:
    depths = [len(tree["splits"] or []) for tree in trees]
    n_outputs = max(len(trees[0]["leaf_values"]) >> depths[0] if trees else 1, len(bias))
    for i, (tree, depth) in enumerate(zip(trees, depths, strict=True)):
        if len(tree["leaf_values"]) != n_outputs << depth:
            count = len(tree["leaf_values"])
            raise ModelError(f"tree {i} has {count} leaf values, but its depth {depth} needs {n_outputs << depth}")
    tests = [features.test(split) for tree in trees for split in tree["splits"] or []]
    return ObliviousTrees(
        depths=np.array(depths),
        features=np.array([test.feature for test in tests]),
        borders=np.array([test.border for test in tests]),
        nan_is_high=np.array(features.nan_is_high),
        leaves=np.array([value for tree in trees for value in tree["leaf_values"]]).reshape(-1, n_outputs),
        scale=np.array(scale),
        bias=np.broadcast_to(bias, n_outputs),
    )


def from_catboost_json(content: dict[str, Any]) -> Model:
    features = _Features(content["features_info"])
    scale, bias = content.get("scale_and_bias") or (1, 0)
    bias = np.atleast_1d(np.asarray(bias or 0, np.float64))
    trees: ObliviousTrees | Forest
    if "oblivious_trees" in content:
        trees = _oblivious(content["oblivious_trees"], features, scale, bias)
    else:
        nodes = [list(_nodes(root, features)) for root in content["trees"]]
        bias = np.broadcast_to(bias, len(nodes[0][-1]))
        trees = Forest(build_treelite(nodes, len(features.nan_is_high), scale, bias), "float32")
    return Model(trees, features.names, (content.get("model_info") or {}).get(FEATURE_SET_KEY))


def to_catboost_json(model: Model) -> dict[str, Any]:
    trees = model.trees
    if not isinstance(trees, ObliviousTrees):
        raise ModelError(f"{model.source}: only oblivious trees can be written as CatBoost JSON")
    used = sorted(set(zip(trees.features.tolist(), trees.borders.tolist(), strict=True)))
    index_of = {split: index for index, split in enumerate(used)}
    features = [
        {
            "feature_index": i,
            "flat_feature_index": i,
            "feature_id": model.feature_names[i] if model.feature_names else "",
            "has_nans": high,
            "nan_value_treatment": "AsTrue" if high else "AsIs",
            "borders": [],
        }
        for i, high in enumerate(trees.nan_is_high.tolist())
    ]
    for feature, border in used:
        features[feature]["borders"].append(border)
    written = [
        {
            "leaf_values": leaves.ravel().tolist(),
            "splits": [
                {"split_type": "FloatFeature", "float_feature_index": f, "border": b, "split_index": index_of[f, b]}
                for f, b in zip(columns.tolist(), borders.tolist(), strict=True)
            ],
        }
        for columns, borders, leaves in trees
    ]
    return {
        "model_info": {FEATURE_SET_KEY: model.feature_set} if model.feature_set else {},
        "features_info": {"float_features": features},
        "oblivious_trees": written,
        "scale_and_bias": [float(trees.scale), trees.bias.tolist()],
    }
