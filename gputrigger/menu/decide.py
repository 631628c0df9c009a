"""Which muons, pairs and events fire a line. Cuts run on the IsMuon tracks and their pairs alone."""

import hashlib
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, namespace, on_device, owners, owners_at
from ..columns import level_of
from ..errors import SettingsError
from ..result import Result
from .expression import Lookup
from .lines import Line, column_for


def _as_index(indices: Array) -> Array:
    """NumPy would widen narrower indices anew for every gather."""
    return indices if on_device(indices) else indices.astype(np.intp, copy=False)


class Candidates:
    """The muons of a batch, with the columns that cuts can read.

    `columns` runs over all events, tracks or pairs, and `muons` over the muons. `pairs` has each pair's two muons.
    """

    def __init__(
        self,
        n_events: int,
        track: Array,
        event: Array,
        columns: Mapping[str, Array],
        muons: Mapping[str, Array],
        pairs: tuple[Array, Array] | None,
    ) -> None:
        self.xp = namespace(track)
        self.n_events, self.track, self.event = n_events, _as_index(track), event
        self.columns, self.muons, self.all_pairs = columns, dict(muons), pairs
        self.rows: Array = None  # the pairs in view
        self.pairs: dict[str, Array] = {}  # their columns, and their muons under 'mu1' and 'mu2'

    @classmethod
    def of_result(cls, result: Result) -> Self:
        """The candidates of a finished result in host memory, to try other cuts on."""
        offsets, pairs = result.offsets["track"], None
        if "pair" in result.offsets:
            first = offsets[owners(result.offsets["pair"])]
            muon1, muon2 = (np.searchsorted(result.muon_tracks, first + result[f"pair_track{i}"]) for i in (1, 2))
            pairs = muon1, muon2
        event = owners_at(offsets, result.muon_tracks)
        return cls(result.n_events, result.muon_tracks, event, result.columns, result.muons, pairs)

    def lookup(self, level: str) -> Lookup:
        """Resolves the names in a cut of that level."""

        def find(name: str) -> Array:
            column, muon = column_for(name, level)
            if level_of(column) == "event":
                return self.columns[column]
            if level_of(column) == "pair":
                if column not in self.pairs:
                    self.pairs[column] = self.columns[column].take(self.rows)
                return self.pairs[column]
            if column not in self.muons:
                self.muons[column] = self.columns[column].take(self.track)
            return self.muons[column] if muon is None else self.muons[column].take(self.pairs[muon])

        return find

    def keep_pairs_of(self, muons: Array) -> None:
        """Let pair cuts see only the pairs of these muons, which is a small share of all."""
        assert self.all_pairs is not None
        first, second = self.all_pairs
        self.rows = self.xp.flatnonzero(muons.take(first) & muons.take(second))
        self.pairs = {"mu1": _as_index(first.take(self.rows)), "mu2": _as_index(second.take(self.rows))}


class Decision(NamedTuple):
    events: Array  # a flag for each
    muons: Array  # a flag for each
    pairs: Array | None  # the indices of those that fire


def marked(xp: ModuleType, count: int, *indices: Array) -> Array:
    marks = xp.zeros(count, bool)
    for at in indices:
        marks[at] = True
    return marks


@contextmanager
def _naming(line: str) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"lines.{line}: {error}") from None


def _eligible(line: Line, candidates: Candidates) -> Array:
    """The muons that pass the line's track and event cuts."""
    xp, cuts, count = candidates.xp, line.cuts, len(candidates.track)
    muons = cuts["track"].holds(candidates.lookup("track"), count, xp) if "track" in cuts else xp.ones(count, bool)
    if "event" in cuts:
        return muons & cuts["event"].holds(candidates.lookup("event"), candidates.n_events, xp).take(candidates.event)
    return muons


def decide(lines: Mapping[str, Line], candidates: Candidates) -> dict[str, Decision]:
    """Each line's decision before its prescale."""
    xp, eligible, decisions = candidates.xp, {}, {}
    for name, line in lines.items():
        with _naming(name):
            eligible[name] = _eligible(line, candidates)
    if paired := [eligible[name] for name, line in lines.items() if line.pair is not None]:
        candidates.keep_pairs_of(reduce(operator.or_, paired))
    for name, line in lines.items():
        muons, pairs = eligible[name], None
        if line.pair is None:
            fired = xp.flatnonzero(muons)
        else:
            first, second = candidates.pairs["mu1"], candidates.pairs["mu2"]
            with _naming(name):
                passed = line.cuts["pair"].holds(candidates.lookup("pair"), len(first), xp)
            chosen = xp.flatnonzero(passed & muons.take(first) & muons.take(second))
            fired, pairs = first.take(chosen), candidates.rows.take(chosen)
            muons = marked(xp, len(muons), fired, second.take(chosen))
        decisions[name] = Decision(marked(xp, candidates.n_events, candidates.event.take(fired)), muons, pairs)
    return decisions


def _mix(value: Array) -> Array:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def passes_prescale(name: str, fraction: float, run: Array, event: Array) -> Array:
    """A fixed draw per line, run and event number."""
    seed = np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))
    draw = _mix(_mix(run.astype(np.uint64) ^ seed) ^ event)
    return (draw >> np.uint64(11)) < np.uint64(int(fraction * 2**53))


def prescaled(name: str, line: Line, decision: Decision, candidates: Candidates) -> Decision:
    kept = passes_prescale(name, line.prescale, candidates.columns["run"], candidates.columns["event"])
    kept_muons, pairs = kept.take(candidates.event), decision.pairs
    if pairs is not None and candidates.all_pairs is not None:
        pairs = pairs[kept_muons.take(candidates.all_pairs[0].take(pairs))]
    return Decision(decision.events & kept, decision.muons & kept_muons, pairs)
