"""The arguments that kernels share. Arrays are flat and contiguous, in mm and MeV.

A table of k quantities is one array, with quantity j of row i at `j * stride + i`.
"""

from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any  # NumPy or CuPy; a bare pointer inside a CUDA kernel
Real: TypeAlias = Any  # a float32, or a vector of them in the CPU search
Flag: TypeAlias = Any  # a bool, or a vector of them
Integer: TypeAlias = Any  # a Python or NumPy integer, whose width the compiler keeps

STATIONS = 4
REGIONS = 4

NO_FEATURES, RUN2, RUN3 = range(3)
FEATURE_COUNTS = (0, 20, 23)

# Rows of `MuonTables.integers`; the matched hits take one row per station.
TRACK, EVENT, N_SHARED, CHI2_HITS, MATCHED = range(5)
INTEGER_ROWS = MATCHED + STATIONS
# Rows of `MuonTables.reals`; the features take one row each.
D2, CHI2_CORR, ALLEN_LOG_CHI2, MU_DLL, FEATURES = range(5)


class Tracks(NamedTuple):
    offsets: Array  # int64, one more than there are events
    p: Array
    pt: Array
    x: Array
    y: Array
    z: Array
    tx: Array
    ty: Array


class Hits(NamedTuple):
    offsets: Array
    x: Array
    y: Array
    z: Array
    dx: Array
    dy: Array
    station: Array  # int8, like the rest
    region: Array
    uncrossed: Array  # these three are read only for features
    time: Array
    dt: Array


class Thresholds(NamedTuple):
    """Momenta at which the flags change their rule."""

    lowest: Real
    loose_m4: Real
    three_stations: Real
    four_stations: Real


class Constants(NamedTuple):
    windows: Array  # per station, region and axis: a, b, c of a + b 2^(c p)
    thresholds: Thresholds
    scatterers: Array  # pairs of z and (13.6 MeV)^2 times the thickness
    n_scatterers: Integer
    chi2_all_stations: Real  # the momentum from which chi2 takes M4 and M5
    run2_scattering: Real
    run2_start_z: Real


class DllTables(NamedTuple):
    edges: Array  # per region, `n_edges` inner momentum edges, padded with infinity
    n_edges: Integer
    grid: Array  # rising D2 values
    n_grid: Integer  # 0 without a calibration
    muon: Array  # cumulative distributions by region, momentum bin and grid point
    other: Array
    floor: Real


class Flags(NamedTuple):
    is_muon: Array  # uint8, since numba cannot store a bool through a pointer
    is_muon_loose: Array


class MuonTables(NamedTuple):
    """One row per track that passes IsMuon, in input order."""

    integers: Array
    reals: Array
    stride: Integer
    feature_set: Integer


class Identified(NamedTuple):
    """What the muon identification returns; here the tables have two dimensions."""

    flags: Flags
    offsets: Array  # where each event's muons start
    integers: Array
    reals: Array


class Origins(NamedTuple):
    """Every track before the magnet."""

    offsets: Array
    p: Array
    pt: Array
    phi: Array
    x0: Array
    y0: Array
    z0: Array
    charge: Array  # int8


class Pairs(NamedTuple):
    """Every two muons of one event; the first has the higher pt."""

    offsets: Array
    muon1: Array  # int32 rows of the muon tables
    muon2: Array
    track1: Array  # int16 indices among the event's tracks
    track2: Array
    charge: Array  # int8
    mass: Array
    doca: Array
    pt: Array


PAIR_TYPES = ("int32", "int32", "int16", "int16", "int8", "float32", "float32", "float32")
