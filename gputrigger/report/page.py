"""The report as one HTML page. Every piece of text passes through `escape`."""

import base64
import io
from collections.abc import Iterator
from html import escape
from importlib import resources
from string import Template

from matplotlib.figure import Figure

from . import plots, tables
from .tables import SAMPLES, Numbers, Table


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(f'{text:,}' if isinstance(text, int) else str(text))}</{name}>"


def _table(table: Table, style: str = "numbers") -> str:
    header, rows = table
    body = "".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<div class="{style}"><table><tr>{"".join(_tag("th", cell) for cell in header)}</tr>{body}</table></div>'


def _picture(figure: Figure | None, title: str) -> str:
    if figure is None:
        return ""
    figure.savefig(data := io.BytesIO(), format="png", dpi=130)
    return f'<img alt="{escape(title)}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'


def _figure_section(title: str, text: str, figure: Figure | None, lacking: str) -> str:
    return _tag("h2", title) + _tag("p", text if figure else f"Not shown: {lacking}.") + _picture(figure, title)


def _sample(kind: str, sample: Numbers) -> Iterator[str]:
    yield _tag("h2", SAMPLES[kind])
    skipped = f" {sample['invalid_events']:,} bad events are left out." * bool(sample["invalid_events"])
    skims = f" {len(sample['skims'])} of them hold accepted events only." * bool(sample["skims"])
    yield _tag("p", f"{sample['events']:,} events in {len(sample['files']):,} file(s).{skims}{skipped}")
    yield from (_tag("p", f"Left out {name}: {reason}.") for name, reason in sample["left_out"].items())
    yield _table(tables.lines_table(sample))
    if kind != "signal" and len(sample["lines"]) > 1:
        yield _table(tables.overlap_table(sample))
    if kind == "signal":
        yield _tag(
            "p",
            f"Efficiencies are over the {sample['signal']['events']:,} events with a signal track. A line is TOS "
            "when it fires on signal tracks alone, and TIS when on others alone, both before prescales. TIS/TOS is "
            "N(TIS and TOS) / N(TIS), and its bias is its excess over the true TOS efficiency, in percentage points.",
        )
        yield _table(tables.signal_table(sample["signal"]))
        yield _picture(plots.tistos(sample["signal"]), "TIS/TOS efficiencies against pt")


def _body(numbers: Numbers) -> Iterator[str]:
    rates = (
        "Rates are 30 MHz times the weighted share of minimum-bias events."
        if numbers["minbias"]
        else "There are no rates without --minbias files."
    )
    yield _tag("p", f"{rates} Brackets hold 68% intervals, and < marks a 95% upper limit where nothing fired.")
    yield _table(tables.summary_table(numbers))
    if scan := numbers["scan"]:
        yield _tag("h2", f"Where to cut in {scan['line']}") + _tag("p", tables.scan_sentence(scan))
        yield _picture(plots.scan(scan), "rate and efficiency against the threshold")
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
    yield _tag("h2", "Settings") + _table(tables.menu_table(numbers), "words")
    model = numbers["model"]
    yield _tag(
        "p",
        f"Model: {model['source']}, {model['trees']} trees, SHA-256 {model['sha256'][:16]}." if model else "No model.",
    )
    for kind, title in SAMPLES.items():
        if numbers[kind]:
            files = "".join(_tag("div", path) for path in numbers[kind]["files"])
            yield f"<details>{_tag('summary', f'{title}: files')}{files}</details>"


def render(numbers: Numbers) -> str:
    template = Template((resources.files("gputrigger.data") / "report.html").read_text(encoding="utf-8"))
    return template.substitute(version=escape(numbers["version"]), body="\n".join(_body(numbers)))
