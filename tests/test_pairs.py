import numpy as np
import pytest
import vector
from helpers import ON_AXIS, one_event

import gputrigger as gt

MENU = {"lines": {"Pair": {"pair": "mass > 0"}}}


def pairs_of(backend, p, **columns):
    batch = one_event(p, ON_AXIS, **{"charge": 1, "phi": 0, "x0": 0, "y0": 0, "z0": 0, **columns})
    return batch, gt.Trigger(backend=backend, menu=MENU).run(batch)


@pytest.mark.parametrize("spread", [1e-4, 1e-2, 1])
def test_mass_and_pt_equal_vectors_up_to_200_gev(backend, spread):
    rng = np.random.default_rng(0)
    p = 200_000 * np.exp(-4 * spread * rng.random(40))
    batch, result = pairs_of(
        backend, p, pt=p * (0.05 + 0.2 * spread * rng.random(40)), phi=1 + 8 * spread * rng.normal(size=40)
    )
    p, pt, phi = (batch[f"track_{name}"].astype(float) for name in ("p", "pt", "phi"))
    muons = vector.array({"pt": pt, "phi": phi, "pz": np.sqrt(p**2 - pt**2), "mass": np.full(40, 105.658)})
    both = muons[result["pair_track1"]] + muons[result["pair_track2"]]
    assert len(both) == 780 and (pt[result["pair_track1"]] >= pt[result["pair_track2"]]).all()
    np.testing.assert_allclose(result["pair_mass"], both.mass, atol=0.02, rtol=1e-6)
    np.testing.assert_allclose(result["pair_pt"], both.pt, atol=0.02, rtol=1e-6)


@pytest.mark.parametrize(
    ("columns", "doca"),
    [
        ({"pt": [1000, 2000], "x0": [0, 3], "z0": [0, 0]}, 3 * 0.99**0.5),  # parallel
        ({"pt": [0, 0], "x0": [0, 3], "y0": [0, 4], "z0": [0, 50]}, 5),  # both along the beam
        ({"pt": [1000, 1000], "x0": [0, 7], "y0": [0, 0.25]}, 0.25),  # skew
        ({"pt": [1000, 1000], "phi": [0, 2]}, 0),  # crossing
    ],
)
def test_doca(backend, columns, doca):
    assert pairs_of(backend, [10_000, 20_000], **columns)[1]["pair_doca"][0] == pytest.approx(doca, abs=1e-5)
