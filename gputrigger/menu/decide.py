"""Which muons, pairs and events fire a line. Cuts run on the IsMuon tracks and their pairs alone."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array, namespace, owners
from ..backends.base import MuonPairs
from ..columns import level_of
from ..result import Result
from .expression import Lookup
from .lines import Line, column_for


class Candidates:
    """The muons of a batch, with the columns that cuts can read.

    `columns` has event columns, and track columns over all tracks; `muons` has columns over the muons.
    """

    def __init__(
        self,
        n_events: int,
        track: Array,
        event: Array,
        columns: Mapping[str, Array],
        muons: Mapping[str, Array],
        pairs: MuonPairs | None,
    ) -> None:
        self.xp = namespace(track)
        self.n_events, self.track, self.event = n_events, track, event
        self.columns, self.muons, self.pairs = columns, dict(muons), pairs

    @classmethod
    def of_result(cls, result: Result) -> Self:
        """The candidates of a finished result in host memory, to try other cuts on."""
        offsets, pairs = result.offsets["track"], None
        if "pair" in result.offsets:
            first = offsets[owners(result.offsets["pair"])]
            muon1, muon2 = (
                np.searchsorted(result.muon_tracks, first + result[f"pair_track{i}"]) for i in (1, 2)
            )
            pairs = MuonPairs(result.offsets["pair"], muon1, muon2, result.columns)
        event = np.searchsorted(offsets, result.muon_tracks, side="right") - 1
        return cls(result.n_events, result.muon_tracks, event, result.columns, result.muons, pairs)

    def lookup(self, level: str, chosen: Array | None = None) -> Lookup:
        """Resolves the names in a cut of that level; at pair level, for the `chosen` pairs if given."""

        def of_pairs(values: Array) -> Array:
            return values if chosen is None else values.take(chosen)

        def find(name: str) -> Array:
            column, muon = column_for(name, level)
            if level_of(column) == "event":
                return self.columns[column]
            if level_of(column) == "pair":
                assert self.pairs is not None
                return of_pairs(self.pairs.columns[column])
            if column not in self.muons:
                self.muons[column] = self.columns[column].take(self.track)
            if muon is None:
                return self.muons[column]
            assert self.pairs is not None
            return self.muons[column].take(of_pairs(self.pairs.muon1 if muon == "mu1" else self.pairs.muon2))

        return find


class Decision(NamedTuple):
    events: Array
    muons: Array
    pairs: Array | None


def _marked(candidates: Candidates, count: int, *indices: Array) -> Array:
    marks = candidates.xp.zeros(count, bool)
    for at in indices:
        marks[at] = True
    return marks


def decide(line: Line, candidates: Candidates) -> Decision:
    """The decision before the prescale."""
    xp, cuts, n_muons = candidates.xp, line.cuts, len(candidates.track)
    muons = (
        cuts["track"].holds(candidates.lookup("track"), n_muons, xp)
        if "track" in cuts
        else xp.ones(n_muons, bool)
    )
    if "event" in cuts:
        muons = muons & cuts["event"].holds(candidates.lookup("event"), candidates.n_events, xp).take(
            candidates.event
        )
    pairs = None
    if "pair" in cuts:
        assert candidates.pairs is not None
        first, second = candidates.pairs.muon1, candidates.pairs.muon2
        pairs = (
            muons.take(first)
            & muons.take(second)
            & cuts["pair"].holds(candidates.lookup("pair"), len(first), xp)
        )
        fired = xp.flatnonzero(pairs)
        muons = _marked(candidates, n_muons, first.take(fired), second.take(fired))
    return Decision(
        _marked(candidates, candidates.n_events, candidates.event.take(xp.flatnonzero(muons))), muons, pairs
    )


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
    if pairs is not None and candidates.pairs is not None:
        pairs = pairs & kept_muons.take(candidates.pairs.muon1)
    return Decision(decision.events & kept, decision.muons & kept_muons, pairs)
