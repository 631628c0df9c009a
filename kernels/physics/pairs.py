"""Mass, transverse momentum and distance of closest approach of two muons, or of one muon and a vector of others."""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy import float32

from ..jit import formula
from ..layout import Array, Flag, Integer, Origins, Real
from .angles import sine_cosine
from .generic import pick

Vector = tuple[Real, Real, Real]

# Below this squared sine of their angle, float32 cannot tell two lines from parallel ones.
PARALLEL = float32(1e-12)
RAY_ROWS = 11


class Ray(NamedTuple):
    point: Vector
    direction: Vector  # of length 1
    p: Real
    pt: Real
    energy: Real
    charge: Real
    track: Real  # the index within the event, exact in float32


class Pair(NamedTuple):
    swapped: Flag  # whether the second muon has the higher pt, and so comes first
    track1: Real
    track2: Real
    charge: Real
    mass: Real
    doca: Real
    pt: Real


@formula
def store_ray(
    origins: Origins, event: Integer, track: Integer, mass: Real, rays: Array, stride: Integer, muon: Integer
) -> None:
    """Gather what a muon's pairs need into a table of `RAY_ROWS` rows."""
    p, pt = origins.p[track], origins.pt[track]
    sine, (sin_phi, cos_phi) = min(pt / p, float32(1)), sine_cosine(origins.phi[track])
    point = origins.x0[track], origins.y0[track], origins.z0[track]
    direction = sine * cos_phi, sine * sin_phi, math.sqrt((float32(1) - sine) * (float32(1) + sine))
    rest = (
        p,
        pt,
        math.sqrt(p * p + mass * mass),
        float32(origins.charge[track]),
        float32(track - origins.offsets[event]),
    )
    values = point + direction + rest
    for row in range(RAY_ROWS):
        rays[row * stride + muon] = values[row]


@formula
def load_ray(get: Callable[[Array, Integer], Real], rays: Array, stride: Integer, at: Integer) -> Ray:
    """`get` is `element`, or a function that loads a vector."""
    return Ray(
        (get(rays, at), get(rays, at + stride), get(rays, at + 2 * stride)),
        (get(rays, at + 3 * stride), get(rays, at + 4 * stride), get(rays, at + 5 * stride)),
        get(rays, at + 6 * stride),
        get(rays, at + 7 * stride),
        get(rays, at + 8 * stride),
        get(rays, at + 9 * stride),
        get(rays, at + 10 * stride),
    )


@formula
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@formula
def _dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@formula
def pair_mass(a: Ray, b: Ray, mass: Real) -> Real:
    """As a sum of positive terms, since E^2 - p^2 cancels to nothing in float32 near threshold."""
    turn, m2 = _minus(b.direction, a.direction), mass * mass
    collinear = m2 * (a.p * a.p + b.p * b.p + m2) / (a.energy * b.energy + a.p * b.p)
    return math.sqrt(float32(2) * (m2 + collinear) + a.p * b.p * _dot(turn, turn))


@formula
def pair_doca(a: Ray, b: Ray) -> Real:
    gap = _minus(b.point, a.point)
    normal = _cross(a.direction, _minus(b.direction, a.direction))
    sine2, across, along = _dot(normal, normal), _cross(gap, a.direction), _dot(gap, normal)
    return math.sqrt(pick(sine2 < PARALLEL, _dot(across, across), along * along / sine2))


@formula
def pair_pt(a: Ray, b: Ray) -> Real:
    x = a.p * a.direction[0] + b.p * b.direction[0]
    y = a.p * a.direction[1] + b.p * b.direction[1]
    return math.sqrt(x * x + y * y)


@formula
def describe_pair(a: Ray, b: Ray, mass: Real) -> Pair:
    """`a` comes before `b` in the input."""
    swapped = b.pt > a.pt
    track1, track2 = pick(swapped, b.track, a.track), pick(swapped, a.track, b.track)
    return Pair(swapped, track1, track2, a.charge + b.charge, pair_mass(a, b, mass), pair_doca(a, b), pair_pt(a, b))
