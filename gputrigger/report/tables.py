"""The report's numbers as rows of text, for the page and for the terminal."""

from collections.abc import Callable
from typing import Any

from ..units import with_prefix

Numbers = dict[str, Any]
Table = tuple[list[str], list[list[Any]]]
SAMPLES = {"minbias": "Minimum bias", "signal": "Signal", "other": "Other files"}
ANY, NOTHING = "any line", "n/a"


def _share(share: Numbers, interval: bool, show: Callable[[float], str]) -> str:
    if None in (share["value"], share["low"], share["high"]):
        return NOTHING
    if not share["count"]:
        return f"< {show(share['high'])}"
    return show(share["value"]) + f" [{show(share['low'])}, {show(share['high'])}]" * interval


def percent(share: Numbers, interval: bool = True) -> str:
    return _share(share, interval, lambda value: f"{100 * value:.3g}%")


def rate(share: Numbers, interval: bool = True) -> str:
    return _share(share, interval, lambda value: with_prefix(value, "Hz"))


def _amount(entry: Numbers, interval: bool = True) -> str:
    return rate(entry["rate_hz"], interval) if "rate_hz" in entry else percent(entry["fraction"], interval)


def _with_any(sample: Numbers) -> Numbers:
    return sample["lines"] | {ANY: sample["any_line"]}


def summary_table(numbers: Numbers) -> Table:
    columns: dict[str, dict[str, str]] = {}
    for kind, title in (("minbias", "rate"), ("signal", "signal efficiency"), ("other", "share of other files")):
        if sample := numbers[kind]:
            entries = _with_any(sample["signal"] if kind == "signal" else sample).items()
            columns[title] = {
                name: percent(e["efficiency"]["all"]) if kind == "signal" else _amount(e) for name, e in entries
            }
    names = sorted(dict.fromkeys(name for column in columns.values() for name in column), key=ANY.__eq__)
    return ["line", *columns], [[name, *(column.get(name, NOTHING) for column in columns.values())] for name in names]


def lines_table(sample: Numbers) -> Table:
    rates, rows = "rate_hz" in sample["any_line"], []
    for name, entry in _with_any(sample).items():
        alone = _amount(entry["exclusive"]) if "exclusive" in entry else ""
        rows.append([name, entry["fraction"]["count"], percent(entry["fraction"]), *[_amount(entry)] * rates, alone])
    return ["line", "events", "weighted fraction", *["rate"] * rates, "this line alone"], rows


def overlap_table(sample: Numbers) -> Table:
    lines = sample["lines"]
    rows = [
        [name, *(_amount(entry["overlap"].get(other, entry), False) for other in lines)]
        for name, entry in lines.items()
    ]
    return ["both fire", *lines], rows


def signal_table(signal: Numbers) -> Table:
    def estimate(share: Numbers) -> list[Any]:
        return [share["of"], percent(share), NOTHING if share["bias"] is None else f"{100 * share['bias']:+.1f}"]

    rows = [
        [
            name,
            percent(e["efficiency"]["all"]),
            percent(e["tos"]["all"]),
            *estimate(e["tistos"]["all"]),
            *estimate(e["tistos_any_line"]["all"]),
        ]
        for name, e in signal["lines"].items()
    ]
    return [
        "line",
        "efficiency",
        "true TOS",
        "TIS events",
        "TIS/TOS",
        "bias",
        "TIS on any line",
        "TIS/TOS",
        "bias",
    ], rows


def menu_table(numbers: Numbers) -> Table:
    lines = {name: line for kind in SAMPLES if numbers[kind] for name, line in numbers[kind]["menu"].items()}
    rows = [
        [
            name,
            "; ".join(f"{level}: {line[level]}" for level in ("track", "pair", "event") if level in line),
            f"{line['prescale']:g}",
        ]
        for name, line in lines.items()
    ]
    return ["line", "cuts, besides IsMuon", "prescale"], rows


def scan_sentence(scan: Numbers) -> str:
    line, point, budget = scan["line"], scan["at_budget"], with_prefix(scan["budget_hz"], "Hz")
    if point is None:
        return f"Scanned {scan['cut']} in {line}; a threshold for a rate budget needs minimum-bias events."
    cut, outcome = f"{scan['cut']} {point['threshold']:.7g}", f"a rate of {rate(point['rate_hz'])}"
    if point["efficiency"]:
        outcome += f" and an efficiency of {percent(point['efficiency'])}"
    if not point["rate_hz"]["count"] and (point["rate_hz"]["high"] or 0) > scan["budget_hz"]:
        return f"There are too few minimum-bias events to show that {line} can meet {budget}: {cut} gives {outcome}."
    if not point["binding"]:
        return f"{line} meets a budget of {budget} without any cut on {scan['cut'].split()[0]}: it has {outcome}."
    return f"{line} meets a budget of {budget} with {cut}, which gives {outcome}."
