"""Mass fits and sWeights."""

import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from iminuit import Minuit, cost
from scipy import stats
from sweights import SWeight

import gputrigger as gt
from gputrigger.stats import fit_mass, sweights


def spectrum(seed, rows=8000, share=0.4, mean=0.5, sigma=0.04, fall=2.0):
    rng = np.random.default_rng(seed)
    signal = rng.random(rows) < share
    return np.where(signal, rng.normal(mean, sigma, rows), stats.truncexpon.rvs(fall, 0, 1 / fall, rows, random_state=rng)), signal


def test_two_bins():
    densities = np.repeat([[0.8, 0.2], [0.2, 0.8]], 50, axis=0)
    np.testing.assert_allclose(sweights(densities)[[0, -1]], [[4 / 3, -1 / 3], [-1 / 3, 4 / 3]])
    densities[7] = 0
    with pytest.raises(gt.InputError, match="every density is 0 in row 7"):
        sweights(densities)
    with pytest.raises(gt.InputError, match="tell the sources apart"):
        sweights(np.ones((10, 2)))


@given(st.integers(0, 1000), st.integers(2, 4))
def test_weights_add_up_by_row_and_by_source(seed, sources):
    rng = np.random.default_rng(seed)
    mass = rng.normal(2 * rng.integers(sources, size=500))
    densities = stats.norm.pdf(mass[:, None], 2 * np.arange(sources))
    weights = sweights(densities)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_allclose((densities / (densities @ weights.sum(axis=0))[:, None]).sum(axis=0), 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_fit_finds_any_peak_unaided(seed):
    rng = np.random.default_rng(seed)
    mean, sigma, unit = rng.uniform(0.25, 0.75), 10 ** rng.uniform(-2.5, -1.3), 10.0 ** rng.integers(-3, 5)
    mass, signal = spectrum(seed, 20_000, rng.choice([0.05, 0.5, 0.98]), mean, sigma, rng.uniform(0.1, 8))
    fit = fit_mass((5 + mass) * unit)
    for name, true in (("signal", signal.sum()), ("mean", (5 + mean) * unit), ("sigma", sigma * unit)):
        assert abs(fit.values[name] - true) < 3.5 * fit.errors[name]
    control = rng.normal(3 * signal)
    assert abs(fit.sweights @ (control - 3)) < 3.5 * np.sqrt(fit.sweights**2 @ (control - 3) ** 2)


def test_shapes_are_chosen_by_the_data():
    rng = np.random.default_rng(0)
    flat, tailed = rng.uniform(2950, 3200, 30_000), stats.crystalball.rvs(1.2, 3, 3097, 12, 30_000, random_state=rng)
    assert fit_mass(np.r_[flat, tailed], mass_range=(2950, 3200)).peak == "crystal-ball"
    assert fit_mass(np.r_[flat, rng.normal(3097, rng.choice([6, 16], 30_000))]).peak == "double-gauss"
    arched = 2950 + 250 * rng.beta(2, 2, 30_000)
    assert fit_mass(np.r_[arched, rng.normal(3097, 8, 9000)]).background in ("quadratic", "cubic")


def test_rounded_masses_and_ranges():
    mass, _ = spectrum(1, 100_000)
    exact, rounded = (fit_mass(values, "gauss", "exponential") for values in (mass, mass.round(2)))
    assert abs(exact.values["signal"] - rounded.values["signal"]) < 0.5 * exact.errors["signal"]
    fit = fit_mass(np.append(mass, -1000), "gauss", "exponential", (0.1, 0.9))
    outside = np.append((mass < 0.1) | (mass > 0.9), True)
    assert not fit.sweights[outside].any() and fit.sweights[~outside].all()


@pytest.mark.parametrize(
    ("mass", "message"),
    [
        (spectrum(0, share=0)[0], "finds no peak"),
        (np.r_[spectrum(0, mean=0.3, sigma=0.02)[0], spectrum(1, mean=0.7, sigma=0.02)[0]], "does not describe"),
        (np.append(spectrum(0)[0], -1000), "from -1000 to"),
        (spectrum(0, 20)[0], "needs 50 rows"),
        (np.ones(1000), "different values"),
    ],
    ids=["no peak", "two peaks", "sentinel", "few", "constant"],
)
def test_a_failed_fit_is_an_error_and_writes_nothing(mass, message, tmp_path):
    with pytest.raises(gt.FitError, match=message):
        gt.add_sweights({"m": mass}, "m", tmp_path / "out.csv", plot=tmp_path / "fit.png")
    assert not list(tmp_path.iterdir())


def test_psi2s_against_an_unbinned_fit_and_the_sweights_package(data, tmp_path):
    source = data / "tables/cms_2011_psi2S_mumu.csv"
    assert "gauss over" in cli("sweights", source, "--mass", "M", "-o", tmp_path / "auto.csv")
    assert (tmp_path / "auto_fit.png").read_bytes().startswith(b"\x89PNG")
    fit = gt.add_sweights(source, "M", tmp_path / "out.root", "gauss", "exponential")
    auto, own = gt.read_table(tmp_path / "auto.csv"), gt.read_table(tmp_path / "out.root")
    assert abs(auto["sweight"].sum() - own["sweight"].sum()) < 0.5 * fit.errors["signal"]
    assert list(own)[-3:] == ["sweight", "density_signal", "density_background"] and len(own) == 24
    mass, low, high = own["M"], own["M"].min(), own["M"].max()

    def shapes(mean, sigma, fall):
        peak = stats.truncnorm((low - mean) / sigma, (high - mean) / sigma, mean, sigma)
        return peak.pdf, stats.truncexpon((high - low) * fall + 1e-12, low, 1 / fall).pdf

    def density(x, signal, background, mean, sigma, fall):
        peak, rest = shapes(mean, sigma, fall)
        return signal + background, signal * peak(x) + background * rest(x)

    minuit = Minuit(cost.ExtendedUnbinnedNLL(mass, density), 1300, 2800, 3.68, 0.03, 1)
    minuit.limits["sigma", "fall"], minuit.tol = (1e-3, 10), 1e-3
    minuit.migrad().hesse()
    for name in ("signal", "background", "mean", "sigma"):
        assert abs(fit.values[name] - minuit.values[name]) < 0.05 * minuit.errors[name]
        assert fit.errors[name] == pytest.approx(minuit.errors[name], rel=0.02)
    densities = shapes(*minuit.values[2:])
    peer = SWeight(mass, list(densities), list(minuit.values[:2]), [(low, high)], verbose=False, checks=False)
    np.testing.assert_allclose(own["sweight"], peer.get_weight(0, mass), atol=3e-3)
    np.testing.assert_allclose(own["density_signal"], densities[0](mass), atol=0.02)
