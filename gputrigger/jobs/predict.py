"""A model's scores for a table."""

from collections.abc import Mapping, Sequence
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
    priors: Mapping[Any, float | str] | None = None,
    *,
    backend: str = "auto",
    threads: int | None = None,
    tree: str | None = None,
) -> Prediction:
    """Copy a table with a model's outputs: `prob_<class>` where it has classes, or else its raw `score`.

    Several raw scores are `score_0`, `score_1` and so on.

    inputs: columns or expressions in the model's order; by default those with its features' names.
    features: the trigger's feature set that a model without names takes.
    name: in place of `prob` or `score`.
    priors: each class's share in this table, as a number or an expression.
    """
    protect_inputs([output], [model])
    loaded = load_model(model).with_features(features) if features else load_model(model)
    chosen, classes = choose_backend(backend, threads).name, loaded.classes
    stem, endings = name or ("prob" if classes else "score"), classes.names if classes else range(loaded.n_outputs)
    added = [f"{stem}_{ending}" for ending in endings] if len(endings) > 1 else [stem]
    shares = {key: str(share) for key, share in (priors or {}).items()}
    with open_table(table, tree) as opened:
        wanted = _inputs(loaded, opened, inputs)

        def outputs(columns: Columns, first: int) -> Columns:
            x = np.array([columns[column] for column in wanted]).T
            own = {key: columns[text] for key, text in shares.items()}
            if classes or own:
                values = loaded.predict_proba(x, own or None, chosen, threads)
            else:
                values = loaded.predict(x, chosen, threads).reshape(-1, len(added))
            return dict(zip(added, values.T, strict=True))

        return Prediction(opened.extend(output, [*wanted, *shares.values()], outputs, finite=False), added, chosen)
