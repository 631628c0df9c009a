"""Building Treelite models, from oblivious trees and from CatBoost's non-symmetric ones."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, optional
from .oblivious import ObliviousTrees


class Test(NamedTuple):
    feature: int
    border: float
    nan_is_high: bool


# A test with its children for "not above" and "above", or a leaf's values. Node 0 is the root.
Node = tuple[Test, int, int] | np.ndarray


def build_treelite(trees: Iterable[Iterable[Node]], n_features: int, scale: float, bias: np.ndarray) -> Any:
    """Thresholds and leaves are float32, as CatBoost's borders are, so every float32 input keeps its side."""
    building = optional("treelite.model_builder", "interop", "a Treelite model")
    forest, n_outputs = [list(tree) for tree in trees] or [[np.zeros(len(bias))]], len(bias)
    several = n_outputs > 1
    builder = building.ModelBuilder(
        threshold_type="float32",
        leaf_output_type="float32",
        metadata=building.Metadata(
            num_feature=n_features,
            task_type="kMultiClf" if several else "kRegressor",
            average_tree_output=False,
            num_target=1,
            num_class=[n_outputs],
            leaf_vector_shape=(1, n_outputs),
        ),
        tree_annotation=building.TreeAnnotation(len(forest), [0] * len(forest), [-1 if several else 0] * len(forest)),
        postprocessor=building.PostProcessorFunc(name="identity_multiclass" if several else "identity"),
        base_scores=bias.tolist(),
    )
    for tree in forest:
        builder.start_tree()
        for key, node in enumerate(tree):
            builder.start_node(key)
            if isinstance(node, tuple):
                test, low, high = node
                builder.numerical_test(
                    test.feature,
                    float(np.float32(test.border)),
                    default_left=not test.nan_is_high,
                    opname="<=",
                    left_child_key=low,
                    right_child_key=high,
                )
            elif len(node) != n_outputs or not np.isfinite(node).all():
                raise ModelError(f"a leaf does not hold {n_outputs} finite value(s)")
            else:
                builder.leaf((scale * node).tolist() if several else float(scale * node[0]))
            builder.end_node()
        builder.end_tree()
    return builder.commit()


def _unfolded(tests: list[Test], leaves: np.ndarray) -> Iterator[Node]:
    """The root asks the last test, which sets the highest bit, so the leaves keep their order."""
    for key in range(len(leaves) - 1):
        yield tests[-(key + 1).bit_length()], 2 * key + 1, 2 * key + 2
    yield from leaves


def oblivious_to_treelite(trees: ObliviousTrees) -> Any:
    unfolded = (
        _unfolded([Test(int(f), b, bool(trees.nan_is_high[f])) for f, b in zip(features, borders, strict=True)], leaves)
        for features, borders, leaves in trees
    )
    return build_treelite(unfolded, trees.n_features, float(trees.scale), trees.bias)
