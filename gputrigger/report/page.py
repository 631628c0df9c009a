"""The trigger report's page."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from . import plots, tables
from .html import page, picture, table, tag
from .tables import SAMPLES, Numbers


def _figure_section(title: str, text: str, figure: Figure | None, lacking: str) -> str:
    return tag("h2", title) + tag("p", text if figure else f"Not shown: {lacking}.") + picture(figure, title)


def _sample(kind: str, sample: Numbers) -> Iterator[str]:
    yield tag("h2", SAMPLES[kind])
    skipped = f" {sample['invalid_events']:,} bad events are left out." * bool(sample["invalid_events"])
    skims = f" {len(sample['skims'])} of them hold accepted events only." * bool(sample["skims"])
    yield tag("p", f"{sample['events']:,} events in {len(sample['files']):,} file(s).{skims}{skipped}")
    yield from (tag("p", f"Left out {name}: {reason}.") for name, reason in sample["left_out"].items())
    yield table(tables.lines_table(sample))
    if kind != "signal" and len(sample["lines"]) > 1:
        yield table(tables.overlap_table(sample))
    if kind == "signal":
        yield tag(
            "p",
            f"Efficiencies are over the {sample['signal']['events']:,} events with a signal track. A line is TOS "
            "when it fires on signal tracks alone, and TIS when on others alone, both before prescales. TIS/TOS is "
            "N(TIS and TOS) / N(TIS), and its bias is its excess over the true TOS efficiency, in percentage points.",
        )
        yield table(tables.signal_table(sample["signal"]))
        yield picture(plots.tistos(sample["signal"]), "TIS/TOS efficiencies against pt")


def _body(numbers: Numbers) -> Iterator[str]:
    rates = (
        "Rates are 30 MHz times the weighted share of minimum-bias events."
        if numbers["minbias"]
        else "There are no rates without --minbias files."
    )
    yield tag("p", f"{rates} Brackets hold 68% intervals, and < marks a 95% upper limit where nothing fired.")
    yield table(tables.summary_table(numbers))
    if scan := numbers["scan"]:
        yield tag("h2", f"Where to cut in {scan['line']}") + tag("p", tables.scan_sentence(scan))
        yield picture(plots.scan(scan), "rate and efficiency against the threshold")
    for kind in SAMPLES:
        if numbers[kind]:
            yield from _sample(kind, numbers[kind])
    truth = "it needs true muons and other tracks, by the column track_pid"
    yield _figure_section(
        "IsMuon",
        "The share of true muons, and of all other tracks, that pass. It counts every track above IsMuon's lowest "
        "momentum, whether or not it points at the chambers. The last bins hold all higher values.",
        plots.identification(numbers),
        truth,
    )
    yield _figure_section(
        "After IsMuon",
        "True muons against other tracks, from all files with truth. Their spectra are not reweighted, so a quantity "
        "that falls with momentum, as D² does, gains where the muons are the faster ones.",
        plots.roc(numbers),
        truth,
    )
    yield _figure_section(
        "Two-muon mass", "Pairs of opposite charge.", plots.mass(numbers), "it needs a two-muon line and pairs"
    )
    yield tag("h2", "Settings") + table(tables.menu_table(numbers), "words")
    model = numbers["model"]
    yield tag(
        "p",
        f"Model: {model['source']}, {model['kind']}, SHA-256 {model['sha256'][:16]}." if model else "No model.",
    )
    for kind, title in SAMPLES.items():
        if numbers[kind]:
            files = "".join(tag("div", path) for path in numbers[kind]["files"])
            yield f"<details>{tag('summary', f'{title}: files')}{files}</details>"


def render(numbers: Numbers) -> str:
    return page("Muon trigger report", _body(numbers))
