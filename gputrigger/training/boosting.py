"""CatBoost's oblivious trees under any of the losses."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..backends import usable_cores
from ..errors import InputError, blaming, optional
from ..kernels.cpu.loss_steps import loss_steps
from ..models.load import load_model
from ..models.model import Model
from ..stats.distances import effective_size
from .learner import Learner, starting_score
from .losses import Loss

BORDERS = 127  # the GPU's tree kernel holds a feature's bin in seven bits


def sized_rate(weight: np.ndarray, trees: int) -> float:
    """A learning rate with which the trees fit about as much detail as this many effective rows can show."""
    return round(min(0.25, 30 / trees * (effective_size(weight) / 1e5) ** 0.4), 5)


class _Objective:
    """CatBoost calls this for blocks of rows, and copies an array of results without a Python loop."""

    def __init__(self, kind: int) -> None:
        self.kind = kind

    def calc_ders_range(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return loss_steps(self.kind, scores, targets, weights)


class BoostedTrees(Learner):
    """Two classes, by CatBoost; see `Learner` for the losses.

    learning_rate: by default sized to the number of rows and trees.
    options: further parameters of CatBoost.
    """

    def __init__(
        self,
        loss: str = "labels",
        iterations: int = 500,
        depth: int = 6,
        learning_rate: float | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.loss, self.iterations, self.depth, self.learning_rate = loss, iterations, depth, learning_rate
        self.random_state, self.n_jobs, self.options = random_state, n_jobs, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.classifier_tags.multi_class = True, False
        return tags

    def _settings(self, loss: Loss, rate: float) -> dict[str, Any]:
        own: dict[str, Any] = {"loss_function": "Logloss"}
        if loss.steps is not None:
            own = {"loss_function": _Objective(loss.steps), "eval_metric": "RMSE"}
        return own | {
            **{"iterations": self.iterations, "depth": self.depth, "learning_rate": rate},
            **{"boosting_type": "Plain", "leaf_estimation_method": "Newton", "leaf_estimation_iterations": 1},
            **{"border_count": BORDERS, "random_seed": self.random_state, "metric_period": self.iterations},
            **{"bootstrap_type": "MVS", "subsample": 0.8, "allow_const_label": True},
            **{"thread_count": self.n_jobs or usable_cores(), "logging_level": "Silent", "allow_writing_files": False},
            **(self.options or {}),
        }

    def _fit(self, x: np.ndarray, target: np.ndarray, weight: np.ndarray, loss: Loss) -> None:
        catboost = optional("catboost", "train", "training")
        if len(self.classes_) > 2:
            raise InputError("Only binary classification is supported. Wrap the trees in OneVsRestClassifier.")
        if (weight < 0).any():
            raise InputError("CatBoost takes no negative weights: pass sWeights as y, with loss='constrained_mse'")
        rate = self.learning_rate or sized_rate(weight, self.iterations)
        start, self.catboost_ = starting_score(target, weight, loss), catboost.CatBoost(self._settings(loss, rate))
        relative = weight / weight.mean() if np.ptp(weight) else None
        with warnings.catch_warnings(), blaming(InputError, "CatBoost cannot train"):
            warnings.filterwarnings("ignore", "Can't optimze method")  # it is compiled already
            pool = catboost.Pool(x, target.astype(np.float32), weight=relative, baseline=np.full(len(x), start))
            self.catboost_.fit(pool)
        self.catboost_.set_scale_and_bias(1, start)

    def _raw(self, x: np.ndarray) -> np.ndarray:
        return self.catboost_.predict(x, prediction_type="RawFormulaVal", thread_count=self.n_jobs or usable_cores())

    def _model(self) -> Model:
        return load_model(self.catboost_)
