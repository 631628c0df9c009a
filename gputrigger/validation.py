"""Compare a back end with the reference, and tell rounding from real disagreement."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .arrays import owners
from .columns import level_of
from .events import EventBatch
from .features import feature_columns
from .menu.decide import Candidates
from .reference.margins import POSITION_MARGIN, fragile_tracks
from .reference.pairs import length, momenta, points
from .result import Result
from .trigger import Trigger

# Floats agree within TOLERANCE (1 + |reference|), and a cut may differ where the reference is that near it.
TOLERANCE, SCORE_TOLERANCE = 1e-3, 1e-4
DIRECTION_ERROR = 3e-7  # of a float32 unit vector, as a share of its transverse part


@dataclass
class ColumnCheck:
    compared: int = 0
    rounding: int = 0
    wrong: int = 0
    largest_error: float = 0.0  # of the values that agree, over 1 + |reference|
    first_wrong: str = ""


@dataclass
class Validation:
    backend: str
    n_events: int = 0
    columns: dict[str, ColumnCheck] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any(check.wrong for check in self.columns.values())


def _errors(got: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """|difference| / (1 + |expected|): 0 where both are the same, NaN or not, and infinite where one is no number."""
    same = (got == expected) | ((got != got) & (expected != expected))
    if expected.dtype.kind != "f":
        return np.where(same, 0, np.inf)
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.nan_to_num(abs(got - expected) / (1 + abs(expected)), nan=np.inf))


def _any_in_event(flags: np.ndarray, event: np.ndarray, n_events: int) -> np.ndarray:
    return np.bincount(event[flags], minlength=n_events) > 0


class _Comparison:
    """One batch's two results, and for each column the differences that rounding explains."""

    def __init__(self, trigger: Trigger, batch: EventBatch, got: Result, expected: Result) -> None:
        self.trigger, self.batch, self.got, self.expected = trigger, batch, got, expected
        self.event = {level: owners(offsets) for level, offsets in expected.offsets.items()} | {
            "event": np.arange(len(batch))
        }
        searched = [name for name in expected if name.startswith(("track_is_muon", "track_hit_", "track_chi2_hits"))]
        differing = np.any([got[name] != expected[name] for name in searched], axis=0)
        self.moved = np.zeros(len(differing), bool)  # tracks that rounding gave other hits
        for event in np.unique(self.event["track"][differing]):
            tracks = slice(*batch.track_offsets[event : event + 2])
            self.moved[tracks] = differing[tracks] & fragile_tracks(batch[event : event + 1], trigger.detector)
        self.touched = _any_in_event(self.moved, self.event["track"], len(batch))
        self.rescored = self._across_a_border()
        # Pairs can be compared only in events with the same muons.
        self.same_muons = ~_any_in_event(
            got["track_is_muon"] != expected["track_is_muon"], self.event["track"], len(batch)
        )

    def _across_a_border(self) -> np.ndarray:
        """Tracks whose score is the right one for the back end's own features, which are compared too."""
        model, right = self.trigger.model, np.zeros(len(self.moved), bool)
        if model is not None and self.trigger.features is not None:
            x = np.column_stack([self.got.muons[name] for name in feature_columns(self.trigger.features)])
            scores = self.trigger.score(x)
            right[self.got.muon_tracks] = _errors(self.got.muons["track_score"], scores) <= SCORE_TOLERANCE
        return (
            right & (_errors(self.got["track_score"], self.expected["track_score"]) > SCORE_TOLERANCE)
            if model
            else right
        )

    def _near_a_cut(self, name: str) -> np.ndarray:
        """Events in which a line's decision hangs on a value near one of its cuts, or on a changed score."""
        line, candidates = self.trigger.menu.lines[name], Candidates.of_result(self.expected)
        near = self.touched.copy()
        if line.pair is not None:
            candidates.keep_pairs_of(np.ones(len(candidates.track), bool))
        for level, cut in line.cuts.items():
            event = candidates.event if level == "track" else self.event[level]
            close = np.broadcast_to(cut.near_a_threshold(candidates.lookup(level), TOLERANCE), len(event))
            near |= _any_in_event(close, event, len(near))
        if any(column == "track_score" for _, _, column in line.reads()):
            near |= _any_in_event(self.rescored, self.event["track"], len(near))
        return near

    def _doca_error(self) -> np.ndarray:
        """Between nearly parallel lines, the distance magnifies the rounding of their directions."""
        one, two = (self.batch.track_offsets[self.event["pair"]] + self.expected[f"pair_track{i}"] for i in (1, 2))
        a, b = (momenta(self.batch, track) / self.batch["track_p"][track, None] for track in (one, two))
        gap = length(points(self.batch, one) - points(self.batch, two))
        return gap * DIRECTION_ERROR * length(a[:, :2]) / np.maximum(length(np.cross(a, b)), 1e-30)

    def _chi2_on_a_hit(self) -> np.ndarray:
        """The logarithm magnifies the rounding of residuals that are all but zero."""
        got, expected = (10 ** (result["track_allen_log_chi2"] / 2) for result in (self.got, self.expected))
        return abs(got - expected) <= POSITION_MARGIN

    def excused(self, name: str, difference: np.ndarray) -> np.ndarray:
        level = level_of(name)
        kind, _, line = name.removeprefix(f"{level}_").partition("_")
        if kind in ("line", "unprescaled") and line in self.trigger.menu.lines:
            return self._near_a_cut(line)[self.event[level]]
        if name == "pair_doca":
            return difference <= self._doca_error()
        if name in ("track_n_shared", "n_muons", "n_pairs"):
            return self.touched[self.event[level]]
        if level != "track":
            return np.zeros(len(difference), bool)
        if name == "track_allen_log_chi2":
            return self.moved | self._chi2_on_a_hit()
        return self.moved | self.rescored if name == "track_score" else self.moved

    def check(self, name: str, check: ColumnCheck) -> None:
        got, expected, level = self.got[name], self.expected[name], level_of(name)
        counted = np.ones(len(expected), bool)
        if level == "pair":
            counted, own = (self.same_muons[self.event[level]], got[self.same_muons[owners(self.got.offsets[level])]])
            got = expected.copy()
            got[counted] = own
        errors = _errors(got, expected)
        agree = errors <= (SCORE_TOLERANCE if name == "track_score" else TOLERANCE)
        check.compared += int(counted.sum())
        check.largest_error = max(check.largest_error, float(errors[agree].max(initial=0)))
        if agree.all():
            return
        wrong = ~agree & ~self.excused(name, errors * (1 + abs(expected.astype(float))))
        check.rounding += int((~agree & ~wrong).sum())
        check.wrong += int(wrong.sum())
        if wrong.any() and not check.first_wrong:
            at = wrong.argmax()
            entry = self.batch.first_entry + self.event[level][at]
            check.first_wrong = f"{self.batch.source}, entry {entry}: {got[at]}, but the reference has {expected[at]}"


def validate(batches: EventBatch | Iterable[EventBatch], trigger: Trigger) -> Validation:
    """Run the trigger and the reference on the same events, and compare every output column."""
    options = trigger.options()
    options["keep_features"] = trigger.features is not None
    tested = Trigger(**options, backend=trigger.backend.name, threads=trigger.threads)
    reference, validation = Trigger(**options, backend="reference"), Validation(trigger.backend.name)
    for batch in [batches] if isinstance(batches, EventBatch) else batches:
        comparison = _Comparison(reference, batch.to_host(), tested.run(batch).to_host(), reference.run(batch))
        for name in comparison.expected:
            if name not in batch or name not in tested.plan(batch.columns, batch.source).carried:
                comparison.check(name, validation.columns.setdefault(name, ColumnCheck()))
        validation.n_events += len(batch)
    return validation
