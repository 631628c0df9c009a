"""A model's scores for a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backends import choose_backend
from ..errors import ModelError, SettingsError
from ..features import FEATURE_SETS, feature_columns
from ..io.atomic import protect_inputs
from ..io.tables import Columns, Table, open_table
from ..models.load import load_model
from ..models.model import Model
from ..settings import PathLike


class Prediction(NamedTuple):
    rows: int
    columns: list[str]
    backend: str


def _inputs(model: Model, table: Table, asked: Sequence[str] | None) -> list[str]:
    if asked is not None:
        if len(asked) != model.n_features:
            raise SettingsError(f"{model.source} takes {model.n_features} inputs, not {len(asked)}")
        return list(asked)
    if model.feature_names is None:
        raise ModelError(
            f"{model.source}: the model does not name its features: give its {model.n_features} columns in order "
            "with --inputs, or its feature set with --features"
        )
    spellings = {name.replace(" ", "_"): name for name in table.names}  # as LightGBM renames
    if model.feature_set is not None:
        written = zip(FEATURE_SETS[model.feature_set], feature_columns(model.feature_set), strict=True)
        spellings |= {name: column for name, column in written if column in table.names}
    return [name if name in table.names else spellings.get(name, name) for name in model.feature_names]


def predict_table(
    table: Any,
    model: Any,
    output: PathLike,
    inputs: Sequence[str] | None = None,
    features: str | None = None,
    name: str | None = None,
    *,
    backend: str = "auto",
    threads: int | None = None,
    tree: str | None = None,
) -> Prediction:
    """Copy a table with a model's raw scores, in `score`, or in `score_0`, `score_1`… for several outputs.

    inputs: columns or expressions in the model's order; by default those with its features' names.
    features: the trigger's feature set that a model without names takes.
    name: in place of `score`.
    """
    protect_inputs([output], [model])
    loaded = load_model(model).with_features(features) if features else load_model(model)
    chosen, stem = choose_backend(backend, threads).name, name or "score"
    added = [stem] if loaded.n_outputs == 1 else [f"{stem}_{k}" for k in range(loaded.n_outputs)]
    with open_table(table, tree) as opened:
        wanted = _inputs(loaded, opened, inputs)

        def scores(columns: Columns, first: int) -> Columns:
            raw = loaded.predict(np.array([columns[column] for column in wanted]).T, chosen, threads)
            return dict(zip(added, raw.reshape(-1, len(added)).T.copy(), strict=True))

        return Prediction(opened.extend(output, wanted, scores, finite=False), added, chosen)
