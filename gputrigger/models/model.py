"""Trees or a network, with what the trigger must know about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..arrays import Array, namespace, on_device, to_host
from ..backends import choose_backend
from ..backends.base import Evaluate
from ..errors import InputError, ModelError, blaming, suggestion
from ..features import FEATURE_SETS, check_feature_set, match_features
from ..menu.expression import Expression
from .archive import digest_of
from .calibration import Calibration
from .classes import Classes
from .forest import Forest
from .network import Network
from .oblivious import ObliviousTrees

if TYPE_CHECKING:
    from ..settings import PathLike


def _side_by_side(members: list[Evaluate], x: Array) -> Array:
    scores = [evaluate(x) for evaluate in members]
    return namespace(scores[0]).stack(scores, axis=1)


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `load_model`."""

    trees: ObliviousTrees | Forest | Network
    feature_names: tuple[str, ...] | None = None
    feature_set: str | None = None  # 'run2' or 'run3', where the model records it
    calibration: Calibration | None = None
    notes: dict[str, Any] = field(default_factory=dict)  # how it was made
    source: str = "model"
    classes: Classes | None = None  # what turns its outputs into probabilities

    def __post_init__(self) -> None:
        names = self.feature_names
        if names is not None and (len(names) != self.n_features or not all(isinstance(n, str) for n in names)):
            raise ModelError(f"it has {self.n_features} features, but {len(names)} names")
        if self.feature_set not in (None, "run2", "run3"):
            raise ModelError(f"its feature set {self.feature_set!r} is unknown")
        if self.classes is not None and len(self.classes.names) != self.n_outputs:
            raise ModelError(f"it has {self.n_outputs} outputs, but {len(self.classes.names)} classes")

    def __repr__(self) -> str:
        parts = f"{len(self.trees.layers)} layers" if isinstance(self.trees, Network) else f"{self.trees.n_trees} trees"
        return f"<Model {self.source}: {parts} on {self.n_features} features>"

    @property
    def n_features(self) -> int:
        return self.trees.n_features

    @property
    def n_outputs(self) -> int:
        return self.trees.n_outputs

    def with_features(self, feature_set: str) -> Self:
        """A copy that records which of the trigger's feature sets it reads."""
        check_feature_set(feature_set)
        chosen, places = match_features(self.feature_names, self.n_features, self.feature_set, feature_set, self.source)
        return replace(self, feature_set=chosen, feature_names=tuple(FEATURE_SETS[chosen][i] for i in places))

    def predict(self, x: Any, backend: str = "auto", threads: int | None = None) -> Array:
        """Raw scores, with no sigmoid: (rows,) for one output, else (rows, outputs).

        `x` is a (rows, features) array of any layout and numeric type, or a data frame or dictionary of
        columns, which are matched by name where the model has names. A CuPy array gives a CuPy array.
        """
        if type(x) is not np.ndarray or x.shape[1:] != self._row or x.dtype.kind != "f":
            x = self._matrix(x)
        scores = self.evaluator(backend, threads)(x)
        if type(scores) is type(x):
            return scores
        return namespace(x).asarray(scores) if on_device(x) else to_host(scores)

    def predict_proba(
        self, x: Any, priors: Mapping[Any, Any] | None = None, backend: str = "auto", threads: int | None = None
    ) -> Array:
        """(rows, classes) of calibrated probabilities, in the order of `classes.names`.

        priors: each class's share in this sample, where those are not the training sample's.
        """
        if self.classes is None:
            raise ModelError(f"{self.source}: it has no calibrated classes, as `train global-pid` gives them")
        return self.classes.probabilities(self.predict(x, backend, threads), priors)

    def evaluator(self, backend: str, threads: int | None = None) -> Evaluate:
        """`predict` for a matrix of the right shape, with the scores left on the back end's device."""
        if (evaluate := self._evaluators.get((backend, threads))) is None:
            chosen = choose_backend(backend, threads)
            if isinstance(self.trees, Network):
                evaluate = chosen.network(self.trees)
            elif isinstance(self.trees, Forest):
                evaluate = chosen.forest(self.trees)
            elif members := self.trees.by_output():
                evaluate = partial(_side_by_side, list(map(chosen.oblivious, members)))
            else:
                evaluate = chosen.oblivious(self.trees)
            self._evaluators[backend, threads] = evaluate
        return evaluate

    @cached_property
    def _evaluators(self) -> dict[tuple[str, int | None], Evaluate]:
        return {}

    @cached_property
    def _row(self) -> tuple[int]:
        return (self.n_features,)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled tables."""
        return type(self), tuple(getattr(self, member.name) for member in fields(self))

    def _matrix(self, x: Any) -> Array:
        if isinstance(x, dict) or hasattr(x, "columns"):
            have = list(x.keys() if hasattr(x, "keys") else getattr(x, "column_names", x.columns))
            keys = {str(key).replace(" ", "_"): key for key in have} | {key: key for key in have}  # as LightGBM renames

            def column(name: str) -> Any:
                if name not in keys:
                    raise InputError(
                        f"{self.source}: the input has no column '{name}'.{suggestion(name, map(str, have))}"
                    )
                return x[keys[name]]

            def derived(name: str) -> Any:
                """`train global-pid` may have been given an expression as an input."""
                return Expression(name).evaluate(lambda word: np.asarray(column(word))) + np.zeros(len(x[have[0]]))

            columns = [
                column(name) if name in keys or not self.classes else derived(name)
                for name in self.feature_names or have
            ]
            with blaming(InputError, f"{self.source}: the input's columns do not form a table"):
                x = namespace(columns[0]).stack(columns).T
        if np.ma.isMaskedArray(x):
            x = np.ma.filled(x.astype(np.float64), np.nan)
        elif not on_device(x):
            x = np.asarray(x)
        if x.ndim != 2 or x.shape[1] != self.n_features or x.dtype.kind not in "biuf":
            raise InputError(
                f"{self.source}: the model takes numbers of shape (rows, {self.n_features}), not {x.dtype} of {x.shape}"
            )
        return x

    @cached_property
    def digest(self) -> str:
        """A hash of everything that decides the model's outputs."""
        from .file import contents

        return digest_of(*contents(self))

    def _structure(self) -> dict[str, Any]:
        if isinstance(self.trees, Network):
            return {"kind": "network", "trees": 0, **self.trees.info()}
        depths, counts = np.unique(self.trees.depths, return_counts=True)
        return {
            "kind": "ordinary trees" if isinstance(self.trees, Forest) else "oblivious trees",
            "trees": self.trees.n_trees,
            "trees_by_depth": dict(zip(map(str, depths), counts.tolist(), strict=True)),
        }

    def info(self) -> dict[str, Any]:
        return {
            "source": self.source,
            **self._structure(),
            "outputs": self.n_outputs,
            "features": self.n_features,
            "feature_names": self.feature_names and list(self.feature_names),
            "feature_set": self.feature_set,
            "mu_dll_calibration": self.calibration is not None,
            **({"classes": list(self.classes.names)} if self.classes else {}),
            "sha256": self.digest,
            "notes": self.notes,
        }

    def to_treelite(self) -> Any:
        """A `treelite.Model` with the same raw scores, for nvForest and cuML."""
        from .to_treelite import oblivious_to_treelite

        if isinstance(self.trees, Network):
            raise ModelError(f"{self.source}: it is a network, and Treelite holds only trees")
        return self.trees.treelite if isinstance(self.trees, Forest) else oblivious_to_treelite(self.trees)

    def save(self, path: "PathLike", format: str | None = None) -> None:
        """Write the model as 'gputrigger', 'catboost' (JSON) or 'treelite'; only the first holds all of it.

        By default, a name ending in .json gives the second, one in .tl the third, and any other the first.
        """
        from .file import format_of, save

        save(self, path, format or format_of(path))
