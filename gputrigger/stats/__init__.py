"""Statistics that stay right under weights, negative ones included."""

from .efficiency import Efficiency, efficiency
from .roc import roc_auc, roc_curve

__all__ = ["Efficiency", "efficiency", "roc_auc", "roc_curve"]
