"""From a labelled table to a model that gives each class's probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..errors import InputError, SettingsError, suggestion
from ..io.inputs import as_names
from ..io.tables import ONES, open_table
from ..jobs.evaluate import evaluate
from ..models.classes import Classes, log_shares
from ..models.model import Model
from ..pid_variables import ENGINEERED
from ..settings import Settings, parse
from ..stats.classes import find_classes
from ..version import __version__
from .folds import assign_folds
from .pid_inputs import likelihood_sums, usable_columns
from .pid_methods import METHODS, Sample
from .progress import Progress, Steps
from .reweighting import never_negative

FEWEST_ROWS = 20  # of each class
HELD_OUT = 5  # one row in this many


class PidSettings(Settings):
    trees: int | None = Field(default=None, ge=1, le=100_000)
    depth: int | None = Field(default=None, ge=1, le=12)
    l2: float | None = Field(default=None, ge=0)
    hidden: list[Annotated[int, Field(ge=1, le=4096)]] | None = Field(default=None, min_length=1, max_length=32)
    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1)
    dropout: float | None = Field(default=None, ge=0, lt=1)
    learning_rate: float | None = Field(default=None, gt=0, le=1)


@dataclass(frozen=True, eq=False)
class GlobalPid:
    """A trained model, and `evaluate`'s numbers on the held-out rows."""

    model: Model
    evaluation: dict[str, Any]


def _calibrated(model: Model, names: list[str], link: str, held: Sample, priors: np.ndarray) -> tuple[Classes, float]:
    """The slope and offset per class that fit the held-out rows best, and the cross-entropy that they leave."""
    logs, k = log_shares(model.predict(held.x, "cpu", held.threads), link), len(names)
    truth, weight = held.label == np.arange(k)[:, None], held.weight / held.weight.sum()
    start, pull = np.repeat([1.0, 0.0], k), weight @ weight  # a prior worth one row keeps separable classes finite

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(logs * values[:k, None] + values[k:, None], axis=0)
        residual, away = (np.exp(fitted) - truth) * weight, values - start
        slopes = np.concatenate([(residual * logs).sum(axis=1), residual.sum(axis=1)])
        return -(fitted * truth).sum(axis=0) @ weight + pull * away @ away / 2, slopes + pull * away

    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(1e-3, None)] * k + [(None, None)] * k)
    return Classes(tuple(names), link, priors, best.x[:k], best.x[k:]), float(best.fun)


def _held_out(label: np.ndarray, names: list[str], weight: np.ndarray, seed: int, source: str) -> np.ndarray:
    """The same share of each class."""
    if len(names) < 2:
        raise InputError(f"{source}: the label must hold two classes or more")
    held = np.zeros(len(label), bool)
    for k, name in enumerate(names):
        if len(rows := np.flatnonzero((label == k) & (weight != 0))) < FEWEST_ROWS or not weight[rows].sum() > 0:
            raise InputError(
                f"{source}: the class '{name}' has {len(rows)} rows; each needs {FEWEST_ROWS}, of positive total weight"
            )
        held[rows] = assign_folds(len(rows), HELD_OUT, seed) == 0
    return held


def train_global_pid(
    table: Any,
    label: str,
    inputs: Sequence[str] | None = None,
    weight: str | None = None,
    method: str = "catboost",
    *,
    search: int = 0,
    likelihoods: Mapping[str, str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    tree: str | None = None,
    progress: Progress = lambda stage, done, total: None,
    **settings: Any,
) -> GlobalPid:
    """Train on four fifths of a table, and calibrate the probabilities on the rest.

    inputs: columns or expressions. By default all numeric ones but identifiers, weights and copies of the label.
    weight: may be sWeights.
    method: 'catboost' (one against the rest), 'deep', 'probnn' or 'likelihoods'.
    search: this many further tries with random settings; the one with the least held-out cross-entropy is kept.
    likelihoods: for that method, each class's summed log-likelihood as an expression.
    settings: `trees`, `depth` and `l2`; `hidden`, `epochs`, `batch_size` and `dropout`; `learning_rate`.
    """
    if method not in METHODS:
        raise SettingsError(f"unknown method '{method}': choose {', '.join(METHODS)}.{suggestion(method, METHODS)}")
    chosen, fixed = METHODS[method], parse(PidSettings, settings, "train global-pid").model_dump(exclude_none=True)
    if search < 0 or (chosen.vary is None and (search or inputs)) or (likelihoods and chosen.vary):
        raise SettingsError("the method 'likelihoods' takes --likelihood, and the others --inputs and a --search count")
    progress("Reading", 0, None)
    with open_table(table, tree) as opened:
        read, left_out = opened.read([weight or ONES], [label]), dict[str, str]()
        (names, codes), signed = find_classes(read[label], label), read[weight or ONES].astype(np.float64)
        held = _held_out(codes, names, signed, seed, opened.name)
        inputs = None if inputs is None else as_names(inputs)
        if method == "likelihoods":
            inputs = likelihood_sums(names, likelihoods or {})
        if inputs is None:
            taken = opened.columns_in(label, weight or ONES) | set(ENGINEERED if method == "probnn" else ())
            columns, left_out = usable_columns(opened, codes, taken)
            inputs = list(columns)
        elif not inputs or label in opened.columns_in(*inputs):
            raise SettingsError("the inputs must be one column or more, and cannot include the label")
        else:
            columns = opened.read(inputs, finite=False)
    x = np.array([columns[name] for name in inputs], np.float32).T
    if (wrong := np.isinf(x) if method == "catboost" else ~np.isfinite(x)).any():
        row, column = np.argwhere(wrong)[0]
        hint = "; only catboost takes missing values" * bool(np.isnan(x[row, column]))
        raise InputError(f"{opened.name}: {inputs[column]} is {x[row, column]} in row {row + 1}{hint}")

    positive = signed.copy()
    for rows in (np.flatnonzero(codes == k) for k in np.unique(codes[signed < 0])):
        positive[rows] = never_negative(x[rows], signed[rows], assign_folds(len(rows), HELD_OUT, seed), seed)
    training, test = (Sample(x[rows], codes[rows], positive[rows], len(names), seed, threads) for rows in (~held, held))
    usual, rng = chosen.defaults(training, fixed), np.random.default_rng(seed)
    if foreign := [name for name in fixed if name not in usual]:
        raise SettingsError(f"the method '{method}' has no setting {foreign[0]}")
    tries = [usual | fixed] + [usual | chosen.vary(rng, usual) | fixed for _ in range(search) if chosen.vary]
    steps, losses = Steps(progress, len(tries) * (len(names) if chosen.link == "sigmoid" else 1)), list[float]()
    for i, attempt in enumerate(tries):
        tick = steps.begin(f"Training {method}" + f", try {i + 1} of {len(tries)}" * bool(search))
        fitted = chosen.fit(training, attempt, tick)
        classes, loss = _calibrated(fitted, names, chosen.link, test, np.bincount(codes, positive) / positive.sum())
        if loss < min(losses, default=np.inf):
            best, kept = replace(fitted, classes=classes, feature_names=tuple(inputs)), attempt
        losses.append(loss)

    scores = {f"prob_{name}": p for name, p in zip(names, best.predict_proba(test.x, backend="cpu").T, strict=True)}
    evaluation = evaluate(scores | {"label": np.array(names)[test.label], "w": signed[held]}, "label", "prob", "w")
    notes = {
        "trained_by": f"gputrigger {__version__} train global-pid",
        "table": Path(opened.name).name,
        "settings": {"method": method, "label": label, "weight": weight, "seed": seed, **kept},
        "rows": dict(zip(names, np.bincount(codes).tolist(), strict=True)),
        "left_out": left_out,
        "tries": [attempt | {"cross_entropy": round(loss, 5)} for attempt, loss in zip(tries, losses, strict=True)],
    }
    return GlobalPid(replace(best, notes=notes, source="global-pid"), evaluation)
