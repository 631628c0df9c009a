"""How often the lines fire: on all events of a sample, and on those with signal."""

from typing import Any

import numpy as np

from ..arrays import owners_at
from ..menu.lines import Line
from ..result import Result
from .sums import LHC_RATE, bin_index, binned, event_weights, moments, share

SIGNAL_PT_EDGES = np.array([0, 1000, 1500, 2000, 3000, 4500, 6000, 10000])


def fired_lines(result: Result, names: list[str]) -> np.ndarray:
    """(events, lines)"""
    return np.array([result[f"line_{name}"] for name in names], bool).reshape(len(names), result.n_events).T


class LineCounts:
    """Each line, each line alone, each two lines together, and any line."""

    def __init__(self, lines: dict[str, Line]) -> None:
        self.names = list(lines)
        self.total, self.any = np.zeros((2, 3))
        self.both, self.alone = np.zeros((3, len(lines), len(lines))), np.zeros((3, len(lines)))

    def add(self, result: Result) -> None:
        weights, fired = moments(event_weights(result)), fired_lines(result, self.names)
        self.total += weights.sum(axis=1)
        weights, fired = weights[:, fired.any(axis=1)], fired[fired.any(axis=1)]
        self.any += weights.sum(axis=1)
        self.both += (weights[:, None, :] * fired.T) @ fired
        self.alone += (weights * (fired.sum(axis=1) == 1)) @ fired

    def numbers(self, rates: bool) -> dict[str, Any]:
        def entry(passed: np.ndarray) -> dict[str, Any]:
            rate = {"rate_hz": share(passed, self.total, LHC_RATE) | {"upper_limit": not passed[0]}} if rates else {}
            return {"fraction": share(passed, self.total), **rate}

        lines = {
            name: entry(self.both[:, i, i])
            | {"exclusive": entry(self.alone[:, i])}
            | {"overlap": {other: entry(self.both[:, i, j]) for j, other in enumerate(self.names) if j != i}}
            for i, name in enumerate(self.names)
        }
        return {"sum_of_weights": self.total[1], "lines": lines, "any_line": entry(self.any)}


def signal_events(result: Result) -> np.ndarray:
    event = owners_at(result.offsets["track"], np.flatnonzero(result["track_signal"]))
    return np.bincount(event, minlength=result.n_events) > 0


def _fired_by(result: Result, name: str, line: Line, signal: bool) -> np.ndarray:
    """Events in which signal tracks alone, or other tracks alone, fire the line before its prescale."""
    column, offsets = f"{'unprescaled' if line.prescale < 1 else 'line'}_{name}", result.offsets["track"]
    level = "track" if line.pair is None else "pair"
    fired = np.flatnonzero(result[f"{level}_{column}"])
    event = owners_at(result.offsets[level], fired)
    tracks = [fired] if level == "track" else [offsets[event] + result[f"pair_track{i}"][fired] for i in (1, 2)]
    alone = np.all([result["track_signal"][track] == signal for track in tracks], axis=0)
    return np.bincount(event[alone], minlength=result.n_events) > 0


class SignalCounts:
    """Efficiencies from the signal flags and by the TIS/TOS method, in bins of the hardest signal track's pt."""

    def __init__(self, lines: dict[str, Line]) -> None:
        self.lines = lines
        self.sums: dict[tuple[str, str], np.ndarray] = {}

    def add(self, result: Result) -> None:
        weight, signal = event_weights(result) * signal_events(result), np.flatnonzero(result["track_signal"])
        hardest = np.zeros(result.n_events, result["track_pt"].dtype)
        np.fmax.at(hardest, owners_at(result.offsets["track"], signal), result["track_pt"][signal])
        index = bin_index(hardest, SIGNAL_PT_EDGES)
        tis, tos = (
            {name: _fired_by(result, name, line, own) for name, line in self.lines.items()} for own in (False, True)
        )
        any_tis = np.any([np.zeros(result.n_events, bool), *tis.values()], axis=0)
        masks = {
            ("", "all"): True,
            ("", "fired"): fired_lines(result, list(self.lines)).any(axis=1),
            ("", "tis"): any_tis,
        }
        for name in self.lines:
            masks[name, "fired"], masks[name, "tos"], masks[name, "tis"] = (
                result[f"line_{name}"],
                tos[name],
                tis[name],
            )
            masks[name, "tis and tos"], masks[name, "any tis and tos"] = (tis[name] & tos[name], any_tis & tos[name])
        for key, mask in masks.items():
            self.sums[key] = self.sums.get(key, 0) + binned(index, weight * mask, len(SIGNAL_PT_EDGES) - 1)

    def _share(self, passed: tuple[str, str], total: tuple[str, str] = ("", "all")) -> dict[str, Any]:
        a, b = self.sums[passed], self.sums[total]
        return {"all": share(a.sum(axis=1), b.sum(axis=1)), "by_pt": share(a, b)}

    def _line(self, name: str) -> dict[str, Any]:
        truth = self._share((name, "tos"))
        estimates = {
            "tistos": self._share((name, "tis and tos"), (name, "tis")),
            "tistos_any_line": self._share((name, "any tis and tos"), ("", "tis")),
        }
        for estimate in estimates.values():
            for key, own in estimate.items():
                own["bias"] = np.subtract(own["value"], truth[key]["value"]).tolist()
        return {"efficiency": self._share((name, "fired")), "tos": truth, **estimates}

    def numbers(self) -> dict[str, Any]:
        return {
            "events": int(self.sums["", "all"][0].sum()),
            "pt_edges": SIGNAL_PT_EDGES.tolist(),
            "lines": {name: self._line(name) for name in self.lines},
            "any_line": {"efficiency": self._share(("", "fired"))},
        }
