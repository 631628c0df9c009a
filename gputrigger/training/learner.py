"""What the boosted trees and the networks share as scikit-learn estimators."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..errors import InputError
from ..kernels.cpu.loss_steps import loss_steps
from ..models.model import Model
from .losses import Loss, loss_named


def row_weights(weight: ArrayLike | None, rows: int) -> np.ndarray:
    weight = np.ones(rows) if weight is None else np.asarray(weight, np.float64)
    if weight.shape != (rows,) or not np.isfinite(weight).all():
        raise InputError(f"there must be one finite weight for each of the {rows} rows")
    if not weight.sum() > 0:
        raise InputError("the weights must have a sum above zero")
    return weight


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Probabilities and classes from raw scores, which are log-odds for two classes."""

    classes_: np.ndarray

    @abstractmethod
    def decision_function(self, X: ArrayLike) -> np.ndarray: ...

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        raw = self.decision_function(X)
        return np.column_stack([expit(-raw), expit(raw)]) if raw.ndim == 1 else softmax(raw, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        raw = self.decision_function(X)
        return self.classes_[(raw > 0).astype(int) if raw.ndim == 1 else raw.argmax(axis=1)]


class Learner(Classifier):
    """The parameter `loss` says what `fit` takes as y:

    'labels': the classes.
    'constrained_mse': the signal's sWeights.
    'likelihood': (rows, 2) densities of the signal and the background, at each row's mass.
    'sweights', a baseline: sWeights, used as they are in the cross-entropy.
    'cwola', a baseline: the masses.

    For all but the first, class 1 is the signal.
    """

    loss: str

    @abstractmethod
    def _fit(self, x: np.ndarray, target: np.ndarray, weight: np.ndarray, loss: Loss) -> None: ...

    @abstractmethod
    def _raw(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _model(self) -> Model: ...

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return validate_data(self, X, reset=reset, dtype=np.float32, ensure_all_finite=finite)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        x, loss = self._checked(X, reset=True), loss_named(self.loss)
        if self.loss == "labels":
            check_classification_targets(y := column_or_1d(y, warn=True))
            self.classes_, target = np.unique(y, return_inverse=True)
            if len(self.classes_) < 2:
                raise InputError("y has only one class")
        else:
            self.classes_, target = np.array([0, 1]), loss.target(y)
        if len(target) != len(x):
            raise InputError(f"X has {len(x)} rows, but y has {len(target)}")
        self._fit(x, target, row_weights(sample_weight, len(x)), loss)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._raw(self._checked(X, reset=False))

    def to_model(self) -> Model:
        """The same raw scores from gputrigger's kernels, with the features' names if X was a data frame."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        return replace(self._model(), feature_names=None if names is None else tuple(names), source=type(self).__name__)


def starting_score(target: np.ndarray, weight: np.ndarray, loss: Loss) -> float:
    """The constant that minimises a two-class loss."""
    rows, f = slice(None, None, len(target) // 50_000 + 1), 0.0
    target, weight = target[rows].astype(np.float32), weight[rows].astype(np.float32)
    if loss.steps is None:
        share = np.clip(np.average(target, weights=weight), 1e-3, 1 - 1e-3)
        return float(np.log(share / (1 - share)))
    for _ in range(30):
        first, second = loss_steps(loss.steps, np.full(len(target), f), target, weight).sum(axis=0)
        f = float(np.clip(f - np.clip(first / second, -1, 1), -5, 5))
    return f
