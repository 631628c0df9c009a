"""What a trigger reads and writes, given the columns that its input has."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from . import columns as schema
from .columns import level_of, require
from .errors import SettingsError, suggestion
from .features import STATIONS
from .menu.lines import COUNTS, PAIR_MUONS, PAIR_QUANTITIES, Line, Menu

MUON_OUTPUTS = (
    *(f"track_{name}" for name in ("is_muon", "is_muon_loose", "n_shared", "chi2_hits")),
    *(f"track_{name}" for name in ("d2", "chi2_corr", "allen_log_chi2")),
    *(f"track_hit_{station}" for station in STATIONS),
)
_FROM_A_MODEL = {"track_score": "--model", "track_mu_dll": "a --model with a muDLL calibration"}
_CARRIED = (*schema.IDENTIFIERS, "event_weight", "track_p", "track_pt", *schema.TRUTH, "track_charge")


class Plan(NamedTuple):
    lines: dict[str, Line]
    left_out: dict[str, str]  # output columns, and why
    inputs: list[str]  # the columns that decide the outputs
    carried: list[str]  # the columns that are copied to the output

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.inputs + self.carried))


def _spellings(level: str, columns: Iterable[str]) -> list[str]:
    """The names that a cut of this level can use."""
    names = [c if level == "event" else c.removeprefix(f"{level}_") for c in columns if level_of(c) == level]
    if level == "pair":
        names += [f"{muon}.{name}" for muon in PAIR_MUONS for name in _spellings("track", columns)]
    return names


def _line_inputs(menu: Menu, name: str, available: Collection[str], made: Collection[str]) -> list[str]:
    """The input columns that a line's cuts name, whether or not the input has them."""
    known, inputs = [*made, *schema.KNOWN, *available], []
    for level, word, column in menu.lines[name].reads():
        where = f"{menu.source}: lines.{name}.{level}"
        if column in _FROM_A_MODEL and column not in made:
            raise SettingsError(f"{where}: '{word}' needs {_FROM_A_MODEL[column]}")
        if column not in known or (level == "event" and level_of(column) != "event"):
            homes = [other for other in ("event", "track", "pair") if word in _spellings(other, known)]
            hint = suggestion(word, _spellings(level, [*known, *_FROM_A_MODEL]))
            if level == "pair" and "track" in homes:
                hint = f" Write mu1.{word} or mu2.{word}, or cut on both muons under 'track'."
            elif homes:
                hint = f" It belongs in the line's '{homes[0]}' cut."
            raise SettingsError(f"{where}: unknown name '{word}'.{hint}")
        if column not in made:
            inputs.append(column)
    return inputs


def make_plan(menu: Menu, available: Collection[str], source: str, model_outputs: list[str]) -> Plan:
    """Raise where the input lacks a column for something that the user asked for."""
    inputs, carried = list(schema.REQUIRED), [name for name in _CARRIED if name in available]
    require(inputs, available, source, "the trigger")
    if model_outputs:
        require(schema.TIMING, available, source, "the model's feature set")
        inputs += schema.TIMING
    made = {*MUON_OUTPUTS, *model_outputs, *COUNTS, *PAIR_QUANTITIES}
    lines, left_out = {}, {name: "the input lacks it" for name in schema.IDENTIFIERS if name not in available}
    for name, line in menu.lines.items():
        named = _line_inputs(menu, name, available, made)
        needed = list(dict.fromkeys(named + line.needs))
        missing = [column for column in needed if column not in available and column != "event_weight"]
        if missing and menu.is_optional(name):
            left_out[f"line_{name}"] = f"the input lacks {', '.join(missing)}"
            continue
        require(missing, available, source, f"the line {name}")
        lines[name] = line
        inputs += needed
        carried += named
    return Plan(lines, left_out, *([c for c in dict.fromkeys(group) if c in available] for group in (inputs, carried)))
