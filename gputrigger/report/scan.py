"""Move one threshold of one line, and follow its rate and its efficiency."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..columns import level_of
from ..errors import SettingsError, suggestion
from ..menu.decide import Candidates, decide, passes_prescale
from ..menu.expression import Expression, name_of
from ..menu.lines import Line, column_for
from ..result import Result
from .lines import signal_events
from .sums import FINE_BINS, LHC_RATE, event_weights, fine_edge, fine_index, moments, share

POINTS = 60
_UPPER_LIMITS = ("track_d2", "track_chi2_corr", "track_allen_log_chi2", "track_n_shared", "pair_doca", "n_hits")


class Threshold(NamedTuple):
    """A term `name > number` or `name < number` that the whole of a cut requires."""

    level: str
    name: str
    sign: int  # 1 keeps high values, -1 low ones
    value: float | None  # None for a cut that the line does not have yet
    rest: str | None  # the cut without the term


def _terms(node: ast.expr) -> Iterator[ast.expr]:
    """The parts of a cut that must all hold."""
    match node:
        case ast.BoolOp(op=ast.And(), values=parts):
            yield from (term for part in parts for term in _terms(part))
        case ast.BinOp(left=left, op=ast.BitAnd(), right=right):
            yield from (*_terms(left), *_terms(right))
        case ast.Compare(left=left, ops=ops, comparators=rest):
            yield from (ast.Compare(a, [op], [b]) for a, op, b in zip([left, *rest], ops, rest, strict=False))
        case _:
            yield node


def thresholds(line: Line) -> Iterator[Threshold]:
    for level in sorted(line.cuts, key=("track", "pair", "event").index):
        terms = list(_terms(line.cuts[level].root))
        for term in terms:
            if not isinstance(term, ast.Compare) or isinstance(term.ops[0], ast.Eq | ast.NotEq):
                continue
            sign = 1 if isinstance(term.ops[0], ast.Gt | ast.GtE) else -1
            for one, other, direction in (
                (term.left, term.comparators[0], sign),
                (term.comparators[0], term.left, -sign),
            ):
                if (name := name_of(one)) and not (number := Expression(ast.unparse(other))).names:
                    rest = " and ".join(f"({ast.unparse(kept)})" for kept in terms if kept is not term)
                    yield Threshold(level, name, direction, float(number.evaluate(str)), rest or "True")


def choose_threshold(
    request: str | None, lines: dict[str, Line], columns: Collection[str]
) -> tuple[str, Threshold] | None:
    """`request` is LINE:NAME, with an optional > or < behind it. By default, the menu's first plain threshold."""
    if request is None:
        return next(((name, threshold) for name, line in lines.items() for threshold in thresholds(line)), None)
    if not (parts := re.fullmatch(r"\s*(\w+)\s*:\s*([\w.]+)\s*([<>]?)\s*", request)):
        raise SettingsError(f"--scan takes LINE:NAME, such as SingleHighPtMuon:pt, not '{request}'")
    name, word, asked = parts[1], parts[2], {">": 1, "<": -1}.get(parts[3])
    if name not in lines:
        raise SettingsError(f"--scan: the outputs have no line '{name}'.{suggestion(name, lines)}")
    line = lines[name]
    for found in thresholds(line):
        if column_for(found.name, found.level) == column_for(word, found.level) and asked in (None, found.sign):
            return name, found
    for level in ("track", *["pair"] * (line.pair is not None), "event"):
        column, muon = column_for(word, level)
        if column in columns and (muon or level_of(column) == level):
            sign = asked or (-1 if column in _UPPER_LIMITS else 1)
            return name, Threshold(level, word, sign, None, getattr(line, level))
    hint = suggestion(word, [column.removeprefix("track_").removeprefix("pair_") for column in columns])
    raise SettingsError(f"--scan: the outputs hold nothing named '{word}' that {name} could cut on.{hint}")


class Scan:
    """Histograms the tightest threshold that each event would still pass."""

    def __init__(self, name: str, line: Line, threshold: Threshold) -> None:
        self.name, self.threshold = name, threshold
        self.line = Line.model_validate(line.model_dump() | {threshold.level: threshold.rest})
        self.columns = {column_for(threshold.name, threshold.level)[0], *(column for *_, column in line.reads())}
        self.whole = False  # whether the quantity is an integer
        self.passed: dict[str, np.ndarray] = {}
        self.total: dict[str, np.ndarray] = {}

    def _tightest(self, result: Result) -> np.ndarray:
        candidates, (level, name, sign, *_) = Candidates.of_result(result), self.threshold
        decision = decide({self.name: self.line}, candidates)[self.name]
        values = candidates.lookup(level)(name)
        values, self.whole = sign * values.astype(np.float64), values.dtype.kind != "f"
        if level == "event":
            return np.where(decision.events, values, np.nan)
        fired, event = decision.muons, candidates.event
        if decision.pairs is not None:
            first, second = candidates.pairs["mu1"], candidates.pairs["mu2"]
            values = np.minimum(values[first], values[second]) if level == "track" else values
            fired, event = np.searchsorted(candidates.rows, decision.pairs), event[first]
        tightest = np.full(result.n_events, np.nan)
        np.fmax.at(tightest, event[fired], values[fired])
        return tightest

    def add(self, sample: str, result: Result) -> None:
        weights = moments(event_weights(result) * (signal_events(result) if sample == "signal" else 1))
        self.total[sample] = self.total.get(sample, 0) + weights.sum(axis=1)
        tightest = self._tightest(result)
        kept = ~np.isnan(tightest)
        if self.line.prescale < 1:
            kept &= passes_prescale(self.name, self.line.prescale, result["run"], result["event"])
        index = fine_index(tightest[kept].clip(-1e38, 1e38))
        for sums, weight in zip(self.passed.setdefault(sample, np.zeros((3, FINE_BINS))), weights, strict=True):
            np.add.at(sums, index, weight[kept])

    def numbers(self, budget: float) -> dict[str, Any] | None:
        above = {sample: np.cumsum(sums[:, ::-1], axis=1)[:, ::-1] for sample, sums in self.passed.items()}
        filled = [np.flatnonzero(sums[0]) for sums in self.passed.values()]
        if not any(map(len, filled)):
            return None

        def at(index: np.ndarray) -> dict[str, Any]:
            edge = np.ceil(fine_edge(index)) if self.whole else fine_edge(index)
            point: dict[str, Any] = {"threshold": (self.threshold.sign * edge + 0).tolist()}
            for sample, title, scale in (("minbias", "rate_hz", LHC_RATE), ("signal", "efficiency", 1)):
                point[title] = share(above[sample][:, index], self.total[sample], scale) if sample in above else None
            return point

        # Points that are evenly spaced in the logarithm of each sample's count, and in the count itself.
        points = []
        for sums in above.values():
            most = max(sums[0, 0], 1)
            counts = np.concatenate([np.geomspace(1, most, POINTS // 2), np.linspace(1, most, POINTS // 2)])
            points += list(np.searchsorted(-sums[0], -counts[: POINTS * bool(sums[0, 0])], side="right") - 1)
        numbers = {
            "line": self.name,
            "level": self.threshold.level,
            "cut": f"{self.threshold.name} {'>=' if self.threshold.sign > 0 else '<='}",
            "menu_threshold": self.threshold.value,
            "points": at(np.unique(points)),
            "budget_hz": budget,
            "at_budget": None,
        }
        if "minbias" in above and self.total["minbias"][1] > 0:
            over = np.flatnonzero(above["minbias"][1] * LHC_RATE > budget * self.total["minbias"][1])
            numbers["at_budget"] = at(np.asarray(over[-1] + 1 if len(over) else min(points))) | {
                "binding": bool(len(over))
            }
        return numbers
