"""Statistics that stay right under weights, negative ones included."""

from .efficiency import Efficiency, efficiency
from .massfit import MassFit, fit_mass
from .roc import Roc, roc_auc, roc_curve
from .splot import sweights

__all__ = ["Efficiency", "MassFit", "Roc", "efficiency", "fit_mass", "roc_auc", "roc_curve", "sweights"]
