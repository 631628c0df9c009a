"""From a model's raw scores to the probabilities of its classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, namespace
from ..errors import InputError, ModelError, SettingsError, suggestion
from .oblivious import checked

LINKS = ("sigmoid", "softmax")


def _normalised(logs: Array) -> Array:
    """Log-probabilities, for (classes, rows)."""
    xp, shifted = namespace(logs), logs - logs.max(axis=0)
    return shifted - xp.log(xp.exp(shifted).sum(axis=0))


def log_shares(raw: Array, link: str) -> Array:
    """(classes, rows) from (rows, classes) of scores that are each one class's log-odds, or else share a softmax."""
    xp = namespace(raw)
    scores = xp.ascontiguousarray(raw.T, np.float64)
    return _normalised(scores) if link == "softmax" else xp.minimum(scores, 0) - xp.log1p(xp.exp(-abs(scores)))


@dataclass(frozen=True, eq=False)
class Classes:
    """The probabilities are the softmax of `slope` times `log_shares`, plus `offset`."""

    names: tuple[str, ...]
    link: str
    priors: np.ndarray  # the classes' shares in the training sample
    slope: np.ndarray
    offset: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        for name in ("priors", "slope", "offset"):
            object.__setattr__(self, name, values := checked(f"classes' {name}", getattr(self, name), np.float64, 1))
            if len(values) != len(self.names) or not np.isfinite(values).all():
                raise ModelError(f"it needs one finite {name} value per class")
        distinct = len({name for name in self.names if isinstance(name, str)}) == len(self.names)
        if self.link not in LINKS or not distinct or not (self.priors > 0).all():
            raise ModelError("its classes need names of their own, positive shares and a known link")

    def arrays(self) -> dict[str, np.ndarray]:
        return {"priors": self.priors, "slope": self.slope, "offset": self.offset}

    def check_priors(self, priors: Mapping[Any, Any]) -> None:
        if unknown := [name for name in map(str, priors) if name not in self.names]:
            raise SettingsError(f"the model has no class '{unknown[0]}'.{suggestion(unknown[0], self.names)}")
        if missing := [name for name in self.names if name not in map(str, priors)]:
            raise SettingsError(f"the priors must name every class, and lack {', '.join(missing)}")

    def probabilities(self, raw: Array, priors: Mapping[Any, Any] | None = None) -> Array:
        """(rows, classes). `priors` are another sample's shares, in any unit: one number, or one per row."""
        xp = namespace(raw)
        logs = log_shares(raw, self.link) * xp.asarray(self.slope)[:, None] + xp.asarray(self.offset)[:, None]
        if priors is not None:
            self.check_priors(priors)
            by_name = {str(name): xp.asarray(share, np.float64) for name, share in priors.items()}
            shares = xp.stack([xp.broadcast_to(by_name[name], len(raw)) for name in self.names])
            if not ((shares >= 0) & xp.isfinite(shares)).all() or not shares.any(axis=0).all():
                raise InputError("priors must be finite and not negative, and cannot all be 0")
            with np.errstate(divide="ignore"):
                logs += xp.log(shares / xp.asarray(self.priors)[:, None])  # equation 7.5 of the thesis
        return xp.exp(_normalised(logs)).T
