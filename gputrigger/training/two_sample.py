"""The classifier test: can boosted trees tell generated rows from real ones?"""

import numpy as np

from ..errors import InputError, blaming, optional
from ..stats.roc import Measured, Roc

MAX_ROWS = 100_000


def classifier_auc(
    inputs: np.ndarray, real: np.ndarray, generated: np.ndarray, weight: np.ndarray, seed: int
) -> Measured:
    """The weighted AUC on one half of the rows, after training on the other; 0.5 where the two cannot be told apart.

    The matrices are (rows, columns). In training, a row of negative weight counts for the other class: the
    difference between the classes' densities, which is what the trees must find, stays the same.
    """
    catboost = optional("catboost", "train", "the classifier test")
    order = np.random.default_rng(seed).permutation(np.flatnonzero(weight))[:MAX_ROWS]
    (x, is_real, signed), (test_x, test_is_real, test_weight) = (
        (
            np.vstack([np.hstack([inputs[rows], targets[rows]]) for targets in (real, generated)]),
            np.repeat([True, False], len(rows)),
            np.tile(weight[rows], 2),
        )
        for rows in np.array_split(order, 2)
    )
    settings = {"iterations": 150, "depth": 6, "learning_rate": 0.15, "border_count": 127, "random_seed": seed}
    trees = catboost.CatBoostClassifier(**settings, verbose=False, allow_writing_files=False)
    with blaming(InputError, "the trees cannot be trained"):
        trees.fit(x, (is_real == (signed > 0)).astype(int), sample_weight=abs(signed) / abs(signed).mean())
    return Roc(test_is_real, trees.predict(test_x, prediction_type="RawFormulaVal"), test_weight).auc()
