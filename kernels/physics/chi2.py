"""The correlated chi2 (equation 5.2 of N. Kazeev's thesis, 2020)."""

from typing import NamedTuple

from numpy import float32

from ..jit import formula
from ..layout import Constants, Flag, Real

Four = tuple[Real, Real, Real, Real]
ZERO, ONE = float32(0), float32(1)


class Covariance(NamedTuple):
    """The lower triangle of a symmetric matrix over the four stations."""

    v00: Real
    v10: Real
    v11: Real
    v20: Real
    v21: Real
    v22: Real
    v30: Real
    v31: Real
    v32: Real
    v33: Real


@formula
def scattering(constants: Constants, p: Real, z: Four) -> Covariance:
    """Covariance from multiple scattering. A station given z = 0 has no scatterer in front: all zeros."""
    v00 = v10 = v11 = v20 = v21 = v22 = v30 = v31 = v32 = v33 = ZERO
    inverse_p2 = ONE / (p * p)
    for i in range(constants.n_scatterers):
        at, angle2 = constants.scatterers[2 * i], constants.scatterers[2 * i + 1] * inverse_p2
        a, b, c, d = max(z[0] - at, ZERO), max(z[1] - at, ZERO), max(z[2] - at, ZERO), max(z[3] - at, ZERO)
        v00 += angle2 * a * a
        v10 += angle2 * b * a
        v11 += angle2 * b * b
        v20 += angle2 * c * a
        v21 += angle2 * c * b
        v22 += angle2 * c * c
        v30 += angle2 * d * a
        v31 += angle2 * d * b
        v32 += angle2 * d * c
        v33 += angle2 * d * d
    return Covariance(v00, v10, v11, v20, v21, v22, v30, v31, v32, v33)


@formula
def axis_chi2(v: Covariance, r: Four, size: Four, pad_share: Real, all_stations: Flag) -> Real:
    """r^T (v + diag(pad_share size^2))^-1 r by elimination; its first two terms are M2 and M3 alone."""
    w0 = ONE / (v.v00 + pad_share * size[0] * size[0])
    l10, l20, l30 = v.v10 * w0, v.v20 * w0, v.v30 * w0
    w1 = ONE / (v.v11 + pad_share * size[1] * size[1] - l10 * v.v10)
    r1 = r[1] - l10 * r[0]
    front = r[0] * r[0] * w0 + r1 * r1 * w1

    u21, u31 = v.v21 - l20 * v.v10, v.v31 - l30 * v.v10
    l21, l31 = u21 * w1, u31 * w1
    w2 = ONE / (v.v22 + pad_share * size[2] * size[2] - l20 * v.v20 - l21 * u21)
    r2 = r[2] - l20 * r[0] - l21 * r1
    u32 = v.v32 - l30 * v.v20 - l31 * u21
    l32 = u32 * w2
    w3 = ONE / (v.v33 + pad_share * size[3] * size[3] - l30 * v.v30 - l31 * u31 - l32 * u32)
    r3 = r[3] - l30 * r[0] - l31 * r1 - l32 * r2
    back = r2 * r2 * w2 + r3 * r3 * w3
    return front + back if all_stations else front
