"""Statistics that stay right under weights, negative ones included."""

from .distances import ks_distance, weighted_quantiles
from .efficiency import Efficiency, efficiency
from .massfit import MassFit, fit_mass
from .roc import Roc, roc_auc, roc_curve
from .splot import sweights

__all__ = [
    "Efficiency",
    "MassFit",
    "Roc",
    "efficiency",
    "fit_mass",
    "ks_distance",
    "roc_auc",
    "roc_curve",
    "sweights",
    "weighted_quantiles",
]
