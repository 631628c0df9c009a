"""Classes that each have their own background."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError, SettingsError
from ..models.model import Model
from .boosting import BoostedTrees
from .folds import Tick, assign_folds, out_of_fold
from .learner import Classifier, row_weights

TWO_STAGES, BASELINES = ("constrained_mse", "likelihood"), ("sweights", "ignore")


def check_sweights(sweight: np.ndarray, weight: np.ndarray) -> None:
    if not (weight.sum() > 0 and 0 < sweight @ weight < 1.05 * weight.sum()):
        raise InputError(
            f"sWeights average to the signal's share of their sample, but these average {sweight.mean():.3g}; give any "
            "other factor as a separate weight, such as event_weight"
        )


def signal_probability(
    estimator: Any, x: np.ndarray, target: np.ndarray, weight: np.ndarray, folds: np.ndarray, tick: Tick = lambda: None
) -> np.ndarray:
    """For the rows of one sample, out of fold: the probability of being its signal, given x."""
    if estimator.loss == "constrained_mse":
        check_sweights(target, weight)
    return expit(out_of_fold(estimator, x, target, weight, folds, tick))


class SeparateBackgrounds(Classifier):
    """Separates the signals of several samples and ignores their backgrounds: equation 6.21 of the thesis.

    A first stage gives each row's probability of being its sample's signal. That weights an ordinary classifier.

    estimator: `BoostedTrees`, the default, or `NeuralNetwork`. `first_stage` is by default another such.
    loss: the first stage's, 'constrained_mse' or 'likelihood'. The baselines have no first stage: 'ignore' uses no
        weights, and 'sweights' uses them as they are, which only a network allows.
    """

    def __init__(
        self,
        estimator: Any = None,
        loss: str = "constrained_mse",
        first_stage: Any = None,
        cv: int = 5,
        random_state: int = 0,
    ) -> None:
        self.estimator, self.loss, self.first_stage = estimator, loss, first_stage
        self.cv, self.random_state = cv, random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        target: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        samples: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`y` holds the class that each row is a candidate for.

        target: sWeights; for 'likelihood', (rows, 2) densities of the signal and the background.
        samples: each row's sample, where a class has several. Rows of one of the `groups` share a fold.
        """
        if self.loss not in TWO_STAGES + BASELINES:
            raise SettingsError(f"unknown loss '{self.loss}': choose {', '.join(TWO_STAGES + BASELINES)}")
        x, estimator = np.asarray(X), self.estimator or BoostedTrees(random_state=self.random_state)
        weight = row_weights(sample_weight, len(x))
        target = np.asarray(np.ones(len(x)) if self.loss == "ignore" else target)
        if target.shape != (len(x), *[2] * (self.loss == "likelihood")):
            raise InputError("`target` must hold each row's sWeight or, for the likelihood, its two densities")
        if self.loss in TWO_STAGES:
            first = clone(self.first_stage or estimator).set_params(loss=self.loss)
            folds, sample = assign_folds(len(x), self.cv, self.random_state, groups), y if samples is None else samples
            self.signal_probability_ = np.empty(len(x))
            for rows in (np.equal(sample, value) for value in np.unique(sample)):
                self.signal_probability_[rows] = signal_probability(
                    first, x[rows], target[rows], weight[rows], folds[rows]
                )
            target = self.signal_probability_
        self.estimator_ = clone(estimator).set_params(loss="labels").fit(X, y, sample_weight=weight * target)
        self.classes_, self.n_features_in_ = self.estimator_.classes_, self.estimator_.n_features_in_
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    def to_model(self) -> Model:
        check_is_fitted(self)
        return self.estimator_.to_model()
