"""The normalised residuals of the two feature sets."""

import math

from numpy import float32

from ..jit import formula
from ..layout import Constants, Real

MISSING = float32(-10000)


@formula
def run2_variance(constants: Constants, p: Real, tx: Real, ty: Real, hit_z: Real) -> Real:
    """The squared extrapolation error that LHCb's Run 2 model was trained with."""
    path = (hit_z - constants.run2_start_z) * math.sqrt(float32(1) + tx * tx + ty * ty)
    angle = constants.run2_scattering / p
    return angle * angle * path * path * path


@formula
def run2_residual(residual: Real, half_size: Real, variance: Real) -> Real:
    return -residual / math.sqrt(half_size * half_size * float32(1 / 3) + variance)


@formula
def run3_residual(residual: Real, half_size: Real, variance: Real) -> Real:
    """Equation 5.7 of the thesis."""
    return residual / (half_size * float32(3**-0.5) + math.sqrt(variance))
