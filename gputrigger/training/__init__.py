"""Training, on the host. This is the only code that imports PyTorch or scikit-learn, or trains with CatBoost."""

import importlib
from typing import TYPE_CHECKING, Any

from ..errors import optional

if TYPE_CHECKING:
    from .boosting import BoostedTrees
    from .global_pid import train_global_pid
    from .muon_id import train_muon_id
    from .networks import NeuralNetwork
    from .reweighting import reweight, reweight_table
    from .subtraction import SeparateBackgrounds

# Each name's module, and the library that it needs beside scikit-learn.
_HOMES = {
    "BoostedTrees": ("boosting", "catboost"),
    "NeuralNetwork": ("networks", "torch"),
    "SeparateBackgrounds": ("subtraction", "sklearn"),
    "reweight": ("reweighting", "catboost"),
    "reweight_table": ("reweighting", "catboost"),
    "train_global_pid": ("global_pid", "catboost"),
    "train_muon_id": ("muon_id", "catboost"),
}

__all__ = ["BoostedTrees", "NeuralNetwork", "SeparateBackgrounds", "reweight", "reweight_table", "train_global_pid", "train_muon_id"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, library = _HOMES[name]
    for needed in (library, "sklearn"):
        optional(needed, "train", "training")
    return getattr(importlib.import_module(f".{module}", __name__), name)
