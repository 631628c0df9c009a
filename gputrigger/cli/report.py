"""`gputrigger report`."""

from typing import Annotated, Any

import typer

from ..defaults import RATE_BUDGET
from ..errors import SettingsError
from ..units import parse_rate, with_prefix
from . import display

_SAMPLES = {"--minbias": "minbias", "--signal": "signal", "--other": "other"}
# The samples take any number of files, as a shell's glob gives them, which click's options cannot.
SETTINGS = {"ignore_unknown_options": True}


def sort_files(words: list[str]) -> dict[str, list[str]]:
    """A file belongs to the sample whose flag came last before it, and to `other` before any."""
    files: dict[str, list[str]] = {sample: [] for sample in _SAMPLES.values()}
    sample = "other"
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _SAMPLES:
            sample = _SAMPLES[flag]
            files[sample] += [value] if value else []
        elif word.startswith("--"):
            raise SettingsError(f"no such option: {word}")
        else:
            files[sample].append(word)
    return files


def show(numbers: dict[str, Any], output: str) -> None:
    from ..report.tables import scan_sentence, summary_table

    display.table(*summary_table(numbers))
    if numbers["scan"]:
        display.say(scan_sentence(numbers["scan"]))
    display.say(f"Wrote {output}, and its numbers beside it as JSON")


def report(
    files: Annotated[
        list[str], typer.Argument(metavar="[OUT...] [--minbias OUT...] [--signal OUT...] [--other OUT...]")
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", help="The page; its numbers go to the same name with .json.")
    ],
    scan: Annotated[
        str | None, typer.Option(metavar="LINE:NAME", help="The cut to scan, such as SingleHighPtMuon:pt.")
    ] = None,
    budget: Annotated[str, typer.Option(metavar="RATE", help="The rate that the scanned line may have.")] = with_prefix(
        RATE_BUDGET, "Hz"
    ),
) -> None:
    """Write one HTML page of rates and efficiencies from outputs of `run`.

    Only files after --minbias give rates, and files after --signal give efficiencies. Files before
    either flag, or after --other, get counts and fractions. Folders, globs and list files work too.
    """
    from ..report.build import make_report

    with display.progress("Reading") as progress:
        numbers = make_report(output, **sort_files(files), scan=scan, budget=parse_rate(budget), progress=progress)
    show(numbers, output)
