"""Whole events, in chunks that depend on the seed and on their own number alone."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import offsets_of
from ..backends import usable_cores
from ..defaults import BACKGROUND_MUONS, PURITY
from ..detector import Detector, as_detector
from ..errors import SettingsError
from ..events import EventBatch, concatenate
from ..settings import PathLike
from . import deposits, particles, probes, tracking
from .readout import read_out

CHUNK = 500  # events; their arrays stay in the cache
MOST_THREADS = 4  # more only wait for the interpreter
SAMPLES = ("minbias", "jpsi", *probes.SAMPLES, "species")  # their places seed them
SPECIES_PER_EVENT = 12
MUON_SHARE = 0.001
# Of Weibull distributions: as in LHCb's simulation, tracks and hits spread by about half their mean.
ACTIVITY_SHAPE, NOISE_SHAPE = 2.3, 4.5


class Conditions(NamedTuple):
    tracks: float
    collisions: int
    noise: tuple[tuple[float, ...], ...]  # clusters per event by station and region, beside those of tracks
    cluster_sizes: tuple[float, ...]


class Shares(NamedTuple):
    muons: float
    purity: float
    background_muons: float


CONDITIONS = {
    "run3": Conditions(
        tracks=73,
        collisions=5,
        noise=((28, 17.8, 7.3, 2.2), (9.3, 3.2, 2.3, 2.45), (6.0, 2.05, 0.85, 0.45), (3.7, 2.4, 1.75, 0.6)),
        cluster_sizes=(3.0, 2.7, 1.8, 1.6),
    ),
    "run2": Conditions(
        tracks=55,
        collisions=2,
        noise=((28.5, 18, 7.6, 2.5), (9.7, 3.7, 2.4, 2.5), (7.1, 2.4, 1.1, 0.6), (5.5, 3.6, 2.7, 0.9)),
        cluster_sizes=(2.4, 2.1, 1.4, 1.4),
    ),
}


def _chunk(
    number: int, conditions: Conditions, sample: str, seed: int, shares: Shares, detector: Detector
) -> EventBatch:
    rng = np.random.default_rng([seed, SAMPLES.index(sample), number])
    activity, noisiness = (rng.weibull(k, CHUNK) / math.gamma(1 + 1 / k) for k in (ACTIVITY_SHAPE, NOISE_SHAPE))
    made = particles.minimum_bias(rng, activity, conditions.tracks, conditions.collisions, shares.muons)
    marks: dict[str, np.ndarray] = {}
    if sample == "jpsi":
        made = particles.joined(made, particles.jpsi_muons(rng, CHUNK))
    elif sample == "species":
        copies = SPECIES_PER_EVENT // len(particles.SPECIES_NAMES)
        made = particles.joined(made, particles.every_species(rng, CHUNK, copies))
    elif sample in probes.SAMPLES:
        made, marks = probes.with_probes(rng, made, sample, CHUNK, shares.purity, shares.background_muons)
    if sample != "minbias":
        order = np.argsort(made.event + rng.random(len(made.event)))
        made, marks = made.take(order), {name: values[order] for name, values in marks.items()}

    paths = tracking.through_magnet(made, detector)
    after, decay_z = tracking.decay_in_flight(rng, made, paths, detector.geometry.magnet_z)
    penetrating = (made.species == particles.MUON) | np.isfinite(decay_z)
    hadrons = (made.species >= particles.PION) & ~penetrating
    sources = (
        deposits.muon_deposits(rng, after, np.flatnonzero(penetrating), made.event, detector),
        deposits.punch_through(rng, after, np.flatnonzero(hadrons), made.event, detector),
        deposits.noise(rng, (0.2 + 0.8 * activity) * noisiness, np.array(conditions.noise), detector),
    )
    deposited = deposits.Deposits(*map(np.hstack, zip(*sources, strict=True)))
    hit_event, hits = read_out(rng, deposited, np.array(conditions.cluster_sizes), detector.geometry)

    track_offsets, hit_offsets = (offsets_of(np.bincount(event, minlength=CHUNK)) for event in (made.event, hit_event))
    owner = hits["hit_track"]
    hits["hit_track"] = np.where(owner < 0, owner, owner - track_offsets[hit_event]).astype(np.int16)
    events = {
        "run": np.full(CHUNK, seed % 2**32),
        "event": number * CHUNK + np.arange(CHUNK),
        "event_weight": np.ones(CHUNK),
    }
    columns = events | tracking.measure(rng, made, paths, after, decay_z) | marks | hits
    if marks:
        del columns["track_weight"]  # it comes from a fit
    return EventBatch(columns, track_offsets, hit_offsets, source="simulation", first_entry=number * CHUNK)


def simulate_batches(
    n_events: int,
    conditions: str = "run3",
    sample: str = "minbias",
    seed: int = 0,
    *,
    muon_share: float = MUON_SHARE,
    purity: float = PURITY,
    background_muons: float = BACKGROUND_MUONS,
    detector: Detector | PathLike | None = None,
    batch_events: int = 5 * CHUNK,
) -> Iterator[EventBatch]:
    """`simulate`, in batches of about `batch_events`; at least one, which may be empty."""
    if conditions not in CONDITIONS or sample not in SAMPLES:
        raise SettingsError(
            f"conditions are run2 or run3 and samples {', '.join(SAMPLES)}; not {conditions} and {sample}"
        )
    shares = Shares(muon_share, purity, background_muons)
    if n_events < 0 or seed < 0 or not all(0 <= share <= 1 for share in shares):
        raise SettingsError("the number of events and the seed cannot be negative, and shares lie in 0..1")
    description, per_batch = as_detector(detector), -(-batch_events // CHUNK)
    numbers = range(max(-(-n_events // CHUNK), 1))
    make = partial(
        _chunk, conditions=CONDITIONS[conditions], sample=sample, seed=seed, shares=shares, detector=description
    )
    with ThreadPoolExecutor(min(usable_cores(), MOST_THREADS)) as pool:
        for start in range(0, len(numbers), per_batch):
            chunks = pool.map(make, numbers[start : start + per_batch])
            yield concatenate([chunk[: n_events - chunk.first_entry] for chunk in chunks])


def simulate(
    n_events: int,
    conditions: str = "run3",
    sample: str = "minbias",
    seed: int = 0,
    *,
    muon_share: float = MUON_SHARE,
    purity: float = PURITY,
    background_muons: float = BACKGROUND_MUONS,
    detector: Detector | PathLike | None = None,
) -> EventBatch:
    """Toy events. A longer sample with the same arguments starts with the shorter one.

    conditions: the occupancy, 'run2' or 'run3'.
    sample: 'minbias', or 'jpsi' to add a J/psi to two muons to each event. 'calibration' adds probes of muons,
        pions and protons; 'calibration-muons', 'calibration-pions' and 'calibration-protons' add one kind.
        'species' adds two tracks of every species.
    muon_share: the share of muons among the other true tracks.
    purity, background_muons: the share of probes that come from their decay, and of muons among the rest.
    """
    shares = {"muon_share": muon_share, "purity": purity, "background_muons": background_muons}
    size = max(n_events, 1)
    return next(simulate_batches(n_events, conditions, sample, seed, **shares, detector=detector, batch_events=size))
