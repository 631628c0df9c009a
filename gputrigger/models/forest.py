"""Ordinary trees, held by Treelite. Treelite evaluates them on the CPU and nvForest on the GPU."""

import warnings
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import numpy as np

from ..arrays import Array, as_scores, to_host
from ..errors import ModelError, optional

_REGRESSOR = 1  # Treelite's task type


def treelite_module() -> ModuleType:
    return optional("treelite", "interop", "a model with ordinary trees")


def _check_tree(tree: Any, n_features: int, leaf_size: int) -> None:
    """Treelite trusts the indices of a checkpoint, so they are tested here."""
    left, right, feature = (tree.get_field(name) for name in ("cleft", "cright", "split_index"))
    size, inner = len(left), left != -1
    per_node = ("cright", "split_index", "node_type", "default_left", "leaf_value", "threshold", "cmp")
    if not size or size != tree.get_field("num_nodes")[0] or any(len(tree.get_field(f)) != size for f in per_node):
        raise ModelError("a tree's arrays differ in length")
    children = np.concatenate([left[inner], right[inner]])
    # With one parent each and none for the root, no path from the root can loop.
    if ((children <= 0) | (children >= size)).any() or len(np.unique(children)) != len(children):
        raise ModelError("a tree's nodes do not form a tree")
    if ((feature[inner] < 0) | (feature[inner] >= n_features)).any():
        raise ModelError(f"a split reads a feature outside 0..{n_features - 1}")
    for name in ("category_list", "leaf_vector"):
        begin, end = tree.get_field(f"{name}_begin"), tree.get_field(f"{name}_end")
        if not len(begin) == len(end) == size or ((begin > end) | (end > len(tree.get_field(name)))).any():
            raise ModelError(f"a tree's {name} ranges are out of bounds")
    if not np.isfinite(tree.get_field("leaf_vector") if leaf_size > 1 else tree.get_field("leaf_value")[~inner]).all():
        raise ModelError("a leaf is not finite")
    if leaf_size > 1 and ((end - begin)[~inner] != leaf_size).any():
        raise ModelError(f"a leaf does not hold {leaf_size} values")


class Forest:
    """`input_type` is what the training library rounds its inputs to, which decides their side of a threshold."""

    def __init__(self, treelite: Any, input_type: str) -> None:
        self.treelite, self.input_type = treelite, input_type
        self.n_trees, self.n_features = int(treelite.num_tree), int(treelite.num_feature)
        field = treelite.get_header_accessor().get_field
        classes, target, klass, leaf = (field(n) for n in ("num_class", "target_id", "class_id", "leaf_vector_shape"))
        self.n_outputs = len(classes) * int(classes.max(initial=0))
        self.gives_probabilities = bool(field("average_tree_output")[0]) and field("task_type")[0] != _REGRESSOR
        consistent = (
            input_type in ("float32", "float64")
            and len(classes) == field("num_target")[0]
            and len(target) == len(klass) == self.n_trees
            and len(field("base_scores")) == self.n_outputs > 0
            and classes.min() > 0
            and ((target >= -1) & (target < len(classes)) & (klass >= -1) & (klass < classes.max())).all()
            and list(leaf) == [len(classes) if (target < 0).any() else 1, classes.max() if (klass < 0).any() else 1]
        )
        if not consistent:
            raise ModelError("its trees do not match its outputs")
        for i in range(self.n_trees):
            _check_tree(treelite.get_tree_accessor(i), self.n_features, int(leaf.prod()))

    @classmethod
    def from_bytes(cls, checkpoint: bytes, input_type: str | None = None) -> Self:
        treelite = treelite_module().Model.deserialize_bytes(checkpoint)
        return cls(treelite, input_type or treelite.input_type)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.treelite.serialize_bytes(), self.input_type)

    @property
    def depths(self) -> np.ndarray:
        return np.asarray(self.treelite.get_tree_depth())

    def _rounded(self, x: Array) -> Array:
        return x.astype(self.input_type, copy=False).astype(self.treelite.input_type, order="C", copy=False)

    def predict_on_cpu(self, x: Array, threads: int) -> np.ndarray:
        if not len(x):
            return as_scores(np.empty((0, self.n_outputs), self.treelite.output_type))
        scores = treelite_module().gtil.predict(
            self.treelite, self._rounded(to_host(x)), nthread=threads, pred_margin=True
        )
        return as_scores(scores.reshape(len(x), self.n_outputs))

    @cached_property
    def on_gpu(self) -> Any:
        return load_nvforest(self.treelite, "gpu")

    def predict_on_gpu(self, x: Array) -> Array:
        forest, cupy = self.on_gpu, optional("cupy", "rapids", "ordinary trees on the GPU")
        if not len(x):
            return as_scores(cupy.empty((0, self.n_outputs), self.treelite.output_type))
        x = cupy.asarray(self._rounded(x))  # on the host where it can be: CuPy flushes denormals to zero
        cupy.cuda.get_current_stream().synchronize()  # nvForest works on a stream of its own
        return as_scores(cupy.asarray(forest.predict(x)).reshape(len(x), self.n_outputs))


def load_nvforest(treelite: Any, device: str) -> Any:
    """An nvForest model whose `predict` gives raw scores."""
    nvforest = optional("nvforest", "rapids", "evaluating ordinary trees on the GPU (--backend cpu does not)")
    raw = treelite_module().Model.deserialize_bytes(treelite.serialize_bytes())
    header = raw.get_header_accessor()
    header.set_field("postprocessor", "identity")
    header.set_field("task_type", np.array([_REGRESSOR], np.uint8))
    with warnings.catch_warnings():  # nvForest's own Treelite may be a minor version behind
        warnings.filterwarnings("ignore", "(?s).*originated from a newer Treelite")
        return nvforest.load_from_treelite_model(raw, device=device)
