"""Mass, transverse momentum and distance of closest approach of two muons."""

import math
from typing import NamedTuple

from numpy import float32

from ..jit import formula
from ..layout import Array, Integer, Origins, Pairs, Real
from .angles import sine_cosine

Vector = tuple[Real, Real, Real]

# Below this squared sine of their angle, float32 cannot tell two lines from parallel ones.
PARALLEL = float32(1e-12)
RAY_WORDS = 12


class Ray(NamedTuple):
    point: Vector
    direction: Vector  # of length 1
    p: Real
    pt: Real
    energy: Real
    charge: Real
    track: Real  # the index within the event, exact in float32


@formula
def store_ray(
    origins: Origins, event: Integer, track: Integer, mass: Real, rays: Array, muon: Integer
) -> None:
    """Gather what a muon's pairs need into `RAY_WORDS` neighbouring floats."""
    p, pt, phi = origins.p[track], origins.pt[track], origins.phi[track]
    sine, (sin_phi, cos_phi) = min(pt / p, float32(1)), sine_cosine(phi)
    at = RAY_WORDS * muon
    rays[at], rays[at + 1], rays[at + 2] = origins.x0[track], origins.y0[track], origins.z0[track]
    rays[at + 3], rays[at + 4] = sine * cos_phi, sine * sin_phi
    rays[at + 5] = math.sqrt((float32(1) - sine) * (float32(1) + sine))
    rays[at + 6], rays[at + 7], rays[at + 8] = p, pt, math.sqrt(p * p + mass * mass)
    rays[at + 9], rays[at + 10] = float32(origins.charge[track]), float32(track - origins.offsets[event])


@formula
def load_ray(rays: Array, muon: Integer) -> Ray:
    at = RAY_WORDS * muon
    point, direction = (rays[at], rays[at + 1], rays[at + 2]), (rays[at + 3], rays[at + 4], rays[at + 5])
    return Ray(point, direction, rays[at + 6], rays[at + 7], rays[at + 8], rays[at + 9], rays[at + 10])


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
    sine2 = _dot(normal, normal)
    if sine2 < PARALLEL:
        across = _cross(gap, a.direction)
        return math.sqrt(_dot(across, across))
    return abs(_dot(gap, normal)) / math.sqrt(sine2)


@formula
def pair_pt(a: Ray, b: Ray) -> Real:
    x = a.p * a.direction[0] + b.p * b.direction[0]
    y = a.p * a.direction[1] + b.p * b.direction[1]
    return math.sqrt(x * x + y * y)


@formula
def describe_pair(rays: Array, i: Integer, j: Integer, mass: Real, out: Pairs, row: Integer) -> None:
    """Fill one row of `out` from muons i < j."""
    a, b = load_ray(rays, i), load_ray(rays, j)
    swap = b.pt > a.pt
    out.muon1[row], out.muon2[row] = j if swap else i, i if swap else j
    out.track1[row], out.track2[row] = b.track if swap else a.track, a.track if swap else b.track
    out.charge[row] = a.charge + b.charge
    out.mass[row], out.doca[row], out.pt[row] = pair_mass(a, b, mass), pair_doca(a, b), pair_pt(a, b)
