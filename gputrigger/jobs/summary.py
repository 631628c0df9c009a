"""What a run over files did."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..result import Result


@dataclass
class Summary:
    """`counts` has events, invalid, tracks, muons and accepted, and each line's events under `line_<Name>`."""

    counts: Counter[str] = field(default_factory=Counter)
    left_out: dict[str, str] = field(default_factory=dict)
    backends: set[str] = field(default_factory=set)
    written: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # outputs that an earlier run had finished
    failures: dict[str, str] = field(default_factory=dict)  # by input
    seconds: float = 0.0

    def count(self, result: Result) -> np.ndarray:
        """Add a result in host memory, and return which of its events fired any line."""
        lines = {name: result[name] for name in result if name.startswith("line_")}
        accepted = np.logical_or.reduce([np.zeros(result.n_events, bool), *lines.values()])
        totals = {"events": result.n_events, "tracks": len(result["track_is_muon"]), "muons": len(result.muon_tracks)}
        flags = {"invalid": ~result["event_valid"], "accepted": accepted, **lines}
        self.counts.update(totals | {name: int(np.count_nonzero(flag)) for name, flag in flags.items()})
        return accepted

    def merge(self, other: "Summary") -> None:
        self.counts.update(other.counts)
        self.left_out |= other.left_out
        self.backends |= other.backends
        self.written += other.written
        self.skipped += other.skipped
        self.failures |= other.failures


class FailedInputs(InputError):
    """Some inputs of a run into a folder failed. `summary` says what became of all of them."""

    def __init__(self, summary: Summary) -> None:
        total = len(summary.failures) + len(summary.written) + len(summary.skipped)
        super().__init__("\n".join([f"{len(summary.failures)} of {total} inputs failed:", *summary.failures.values()]))
        self.summary = summary
