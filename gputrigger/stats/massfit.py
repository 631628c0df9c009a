"""An extended maximum-likelihood fit of one peak over background."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from iminuit import Minuit
from numpy.typing import ArrayLike

from ..errors import FitError, InputError, SettingsError, suggestion
from .shapes import BACKGROUNDS, NARROWEST, PEAKS, WIDEST, Shape
from .spectrum import Spectrum
from .splot import best_yields, sweights

FEWEST_ROWS, FEWEST_VALUES = 50, 12
LEAST_SIGNIFICANCE = 5.0
# A large sample always shows that a shape is not exact. The chi2 may exceed its noise by this much per signal row.
MISFIT = 0.005


class _Attempt(NamedTuple):
    peak: str
    background: str
    minuit: Minuit


def _parts(peak: Shape, background: Shape, values: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    split = 2 + len(peak.parameters)
    return peak.function(x, *values[2:split]), background.function(x, *values[split:])


def _minimise(spectrum: Spectrum, peak: str, background: str, start: dict[str, float], fixed: bool = False) -> _Attempt:
    """The yields are in units of the number of rows. With `fixed`, the peak stays as it starts."""
    shapes, total, filled = (PEAKS[peak], BACKGROUNDS[background]), spectrum.counts.sum(), spectrum.counts > 0
    counts = spectrum.counts[filled]

    def cost(values: np.ndarray) -> float:
        signal, rest = map(spectrum.shares, _parts(*shapes, values, spectrum.x))
        expected = total * (values[0] * signal + values[1] * rest)[filled]
        return float(total * (values[0] + values[1] - 1) - counts @ np.log(expected / counts + 1e-300))

    known = {"signal": (0.3, 0.0, 2.0), "background": (0.7, 0.0, 2.0)} | shapes[0].parameters | shapes[1].parameters
    minuit = Minuit(cost, [start.get(name, usual) for name, (usual, _, _) in known.items()], name=list(known))
    minuit.errordef, minuit.limits = Minuit.LIKELIHOOD, [limits[1:] for limits in known.values()]
    minuit.errors = [0.05 * (high - low) if high - low < 100 else 0.3 for _, low, high in known.values()]
    minuit.errors["mean", "sigma"] = 0.2 * minuit.values["sigma"]
    minuit.fixed[("signal", *shapes[0].parameters)] = fixed
    return _Attempt(peak, background, minuit.migrad(iterate=3))


def _choices(kind: str, asked: str, known: dict[str, Shape]) -> list[str]:
    if asked != "auto" and asked not in known:
        raise SettingsError(f"unknown {kind} '{asked}': choose auto, {', '.join(known)}.{suggestion(asked, known)}")
    return list(known) if asked == "auto" else [asked]


def _without_peak(spectrum: Spectrum, backgrounds: list[str]) -> _Attempt:
    attempts = (_minimise(spectrum, "gauss", name, {"signal": 0, "background": 1}, True) for name in backgrounds)
    return min(attempts, key=lambda attempt: attempt.minuit.fval)


def _best(spectrum: Spectrum, peaks: list[str], backgrounds: list[str], flat: _Attempt) -> _Attempt:
    """The converged fit with the least Bayesian information criterion."""
    penalty, attempts = np.log(spectrum.counts.sum()) / 2, []
    _, smooth = _parts(PEAKS["gauss"], BACKGROUNDS[flat.background], np.array(flat.minuit.values), spectrum.x)
    bumps = [{"mean": mean, "sigma": sigma} for mean, sigma in spectrum.bumps(spectrum.counts.sum() * spectrum.shares(smooth))]
    for background in backgrounds:
        plain = min((_minimise(spectrum, "gauss", background, bump) for bump in bumps), key=lambda a: a.minuit.fval)
        start = plain.minuit.values.to_dict()
        attempts += [plain if peak == "gauss" else _minimise(spectrum, peak, background, start) for peak in peaks]
    if not (converged := [attempt for attempt in attempts if attempt.minuit.valid]):
        raise FitError("the mass fit does not converge")
    return min(converged, key=lambda attempt: attempt.minuit.fval + penalty * attempt.minuit.npar)


@dataclass(frozen=True, eq=False)
class MassFit:
    """Made by `fit_mass`. `values` and `errors` hold the yields, `mean` and `sigma`, and the shapes' parameters."""

    peak: str
    background: str
    values: dict[str, float]
    errors: dict[str, float]
    densities: np.ndarray  # (rows, 2): of the signal and the background, per unit of mass; 0 outside the range
    sweights: np.ndarray  # of the signal; 0 outside the range
    spectrum: Spectrum
    expected: np.ndarray  # (2, the spectrum's bins)

    def binned(self, bins: int = 60) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Edges, counts, and the expected signal and background."""
        spectrum, starts = self.spectrum, self.spectrum.starts(bins)
        edges = spectrum.low + np.append(starts / len(spectrum.counts), 1) * (spectrum.high - spectrum.low)
        return edges, np.add.reduceat(spectrum.counts, starts), np.add.reduceat(self.expected, starts, axis=1)

    def pulls(self, bins: int = 60) -> np.ndarray:
        """Signed roots of the Poisson deviance, which stay sensible in nearly empty bins."""
        _, counts, parts = self.binned(bins)
        expected = np.maximum(parts.sum(axis=0), 1e-300)
        deviance = 2 * (expected - counts + counts * np.log(np.maximum(counts, 1) / expected))
        return np.sign(counts - expected) * np.sqrt(abs(deviance))

    def summary(self) -> dict[str, Any]:
        pulls = self.pulls()
        return {
            "peak": self.peak,
            "background": self.background,
            "range": [self.spectrum.low, self.spectrum.high],
            "rows": int(self.spectrum.counts.sum()),
            "chi2": float(pulls @ pulls),
            "ndof": max(len(pulls) - len(self.values), 1),
            "values": self.values,
            "errors": self.errors,
        }


def _describe(attempt: _Attempt, spectrum: Spectrum, mass: np.ndarray, inside: np.ndarray) -> MassFit:
    minuit, width, total = attempt.minuit.hesse(), spectrum.high - spectrum.low, spectrum.counts.sum()
    model = PEAKS[attempt.peak], BACKGROUNDS[attempt.background], np.array(minuit.values)
    on_grid = _parts(*model, spectrum.x)
    own = np.column_stack(_parts(*model, (mass[inside] - spectrum.low) / width))
    own /= list(map(spectrum.integral, on_grid))
    yields = best_yields(own, total * model[2][:2])  # at the exact masses, so that the weights add up exactly
    densities, weights = np.zeros((len(mass), 2)), np.zeros(len(mass))
    densities[inside], weights[inside] = own, sweights(own, yields)[:, 0]

    units = {"signal": total, "background": total, "mean": width, "sigma": width, "slope": 1 / width}
    values, errors = (
        {name: float(view[name] * units.get(name, 1)) for name in minuit.parameters}
        for view in (minuit.values, minuit.errors)
    )
    values |= {"signal": float(yields[0]), "background": float(yields[1]), "mean": values["mean"] + spectrum.low}
    expected = yields[:, None] * np.array(list(map(spectrum.shares, on_grid)))
    return MassFit(attempt.peak, attempt.background, values, errors, densities, weights, spectrum, expected)


def _check_peak(attempt: _Attempt, spectrum: Spectrum, flat: _Attempt) -> None:
    significance = np.sqrt(2 * max(flat.minuit.fval - attempt.minuit.fval, 0))
    mean, sigma = attempt.minuit.values["mean", "sigma"]
    fit = f"the mass fit from {spectrum.low:.6g} to {spectrum.high:.6g}"
    if significance < LEAST_SIGNIFICANCE:
        raise FitError(f"{fit} finds no peak: the best has {significance:.1f} sigma, and 5 are needed")
    if sigma < 1.01 * NARROWEST:
        raise FitError(f"{fit} needs a narrower range: its peak is narrower than a thousandth of this one")
    if sigma > 0.99 * WIDEST or min(mean, 1 - mean) < 1.5 * sigma:
        raise FitError(f"{fit} finds no peak that lies inside the range, with background on both sides")


def fit_mass(
    mass: ArrayLike, peak: str = "auto", background: str = "auto", mass_range: tuple[float, float] | None = None
) -> MassFit:
    """Fit a peak over background, with no starting values, and derive each row's densities and sWeight.

    peak: 'gauss', 'double-gauss' or 'crystal-ball'. background: 'exponential', 'linear', 'quadratic' or 'cubic'.
        'auto' tries each, and takes the simplest that the data allow.
    mass_range: by default that of the masses.

    Raises `FitError` unless the fit converges, finds a significant peak and describes the spectrum.
    """
    peaks, backgrounds = _choices("peak", peak, PEAKS), _choices("background", background, BACKGROUNDS)
    mass = np.asarray(mass, np.float64)
    if mass.ndim != 1 or not np.isfinite(mass).all():
        raise InputError("the masses must be a flat array of finite numbers")
    if mass_range is not None and not (len(mass_range) == 2 and -np.inf < mass_range[0] < mass_range[1] < np.inf):
        raise SettingsError("the mass range must be two finite numbers, the lower first")
    low, high = mass_range or (mass.min(initial=np.inf), mass.max(initial=-np.inf))
    inside = (mass >= low) & (mass <= high)
    if inside.sum() < FEWEST_ROWS or len(np.unique(mass[inside][:: inside.sum() // 50_000 + 1])) < FEWEST_VALUES:
        raise FitError(f"a mass fit needs {FEWEST_ROWS} rows in its range, with {FEWEST_VALUES} different values")
    spectrum = Spectrum(mass[inside], float(low), float(high))
    flat = _without_peak(spectrum, backgrounds)
    attempt = _best(spectrum, peaks, backgrounds, flat)
    _check_peak(attempt, spectrum, flat)
    fit = _describe(attempt, spectrum, mass, inside)
    chi2, ndof = (fit.summary()[name] for name in ("chi2", "ndof"))
    if chi2 > ndof + 5 * np.sqrt(2 * ndof) + MISFIT * fit.values["signal"]:
        raise FitError(
            f"the mass fit ({fit.peak} over {fit.background}) does not describe the spectrum from {low:.6g} to "
            f"{high:.6g}: chi2 is {chi2:.0f} for {ndof} degrees of freedom. Try another range or other shapes."
        )
    return fit
