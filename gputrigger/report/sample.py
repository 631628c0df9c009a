"""The outputs of one kind, minimum bias, signal or other, summed as one sample."""

from typing import Any

from ..errors import InputError
from ..io.results import read_record
from ..io.sources import TREE, open_source
from ..menu.lines import Line, Menu
from ..result import Result
from .lines import LineCounts, SignalCounts
from .tracks import DISCRIMINANTS, Identification, MassSpectrum

_READ = {"run", "event", "event_weight", "event_valid", "n_hits", "track_p", "track_pt", "track_pid", "track_signal"}
_READ |= {"track_chi2_hits", *DISCRIMINANTS, "pair_track1", "pair_track2", "pair_charge", "pair_mass"}


def trigger_of(record: dict[str, Any]) -> dict[str, Any]:
    """What two outputs must share for their numbers to be compared."""
    return {
        "detector": record["detector"],
        "model": record["model"] and record["model"]["sha256"],
        "features": record["features"],
    }


def _lines_of(record: dict[str, Any], path: str) -> dict[str, Line]:
    lines = Menu.from_dict(record["menu"], path).lines
    return {name: line for name, line in lines.items() if f"line_{name}" not in record["left_out"]}


class Sample:
    def __init__(self, kind: str, paths: list[str]) -> None:
        self.kind, self.paths, self.records = kind, paths, [read_record(path) for path in paths]
        self.lines, self.columns = _lines_of(self.records[0], paths[0]), set[str]()
        for i, (path, record) in enumerate(zip(paths, self.records, strict=True)):
            if record["skim"] and kind != "other":
                lacking = "a rate" if kind == "minbias" else "an efficiency"
                raise InputError(f"{path}: is a skim of accepted events, so it cannot give {lacking}")
            if _lines_of(record, path) != self.lines:
                raise InputError(f"{path} and {paths[0]} hold different lines, so they are not one sample")
            with open_source(path, TREE) as source:
                self.columns = self.columns & set(source.names) if i else set(source.names)
                if kind == "signal" and "track_signal" not in source.names:
                    raise InputError(f"{path}: has no column track_signal, which a signal efficiency needs")
        origins: dict[tuple[Any, ...], str] = {}
        for path, record in zip(paths, self.records, strict=True):
            for entry in record["inputs"]:
                if (other := origins.setdefault((*entry.values(), record["tree"]), path)) != path:
                    raise InputError(f"{path} and {other} both come from {entry['path']}, which would be counted twice")
        self.counts = LineCounts(self.lines)
        self.parts: dict[str, SignalCounts | Identification | MassSpectrum] = {}
        if kind == "signal":
            self.parts["signal"] = SignalCounts(self.lines)
        if "track_pid" in self.columns:
            self.parts["identification"] = Identification(self.records[0]["detector"]["momenta"]["lowest"])
        if any(line.pair is not None for line in self.lines.values()):
            self.parts["mass"] = MassSpectrum(self.lines)

    def count(self, name: str) -> int:
        return sum(record["counts"][name] for record in self.records)

    def reads(self, column: str) -> bool:
        decisions = (
            "line_",
            "pair_line_",
            *(("track_line_", "track_unprescaled_", "pair_unprescaled_") * (self.kind == "signal")),
        )
        return column in _READ or column.startswith(decisions)

    def add(self, result: Result) -> None:
        for part in (self.counts, *self.parts.values()):
            part.add(result)

    def numbers(self) -> dict[str, Any]:
        return {
            "files": self.paths,
            "skims": [path for path, record in zip(self.paths, self.records, strict=True) if record["skim"]],
            "events": int(self.counts.total[0]),
            "invalid_events": self.count("invalid"),
            "left_out": self.records[0]["left_out"],
            "menu": {name: line.model_dump(exclude_none=True) for name, line in self.lines.items()},
            **self.counts.numbers(rates=self.kind == "minbias"),
            **{name: part.numbers() for name, part in self.parts.items()},
        }
