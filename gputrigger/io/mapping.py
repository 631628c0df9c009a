"""Which of a file's branches make each event column."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..columns import KNOWN, level_of
from ..errors import InputError, SettingsError, suggestion
from ..menu.expression import Expression
from ..settings import PathLike, read_toml
from .jagged import Flat, flatten_column, same_counts

Columns = Mapping[str, Any] | PathLike | None


def read_mapping(columns: Columns) -> dict[str, str]:
    """The user's expressions by event column, from a dictionary or a TOML file with or without a [columns] header."""
    if columns is None:
        return {}
    source, entries = ("columns", columns) if isinstance(columns, Mapping) else (columns, read_toml(columns))
    if list(entries) == ["columns"] and isinstance(entries["columns"], dict):
        entries = entries["columns"]
    for name, text in entries.items():
        # New columns for a menu to cut on are welcome, but not a near miss of a known one.
        if name not in KNOWN and (hint := suggestion(name, KNOWN, cutoff=0.85)):
            raise SettingsError(f"{source}: {name}: unknown column.{hint} A new one needs a more distinct name.")
        if not isinstance(text, str | int | float):
            raise SettingsError(f"{source}: {name}: must be an expression in quotes, or a number")
        try:
            Expression(str(text))
        except SettingsError as error:
            raise SettingsError(f"{source}: {name}: {error}") from None
    return {name: str(text) for name, text in entries.items()}


class ColumnMap:
    """A mapped column comes from its expression, and any other from the branch of its name, in any letter case."""

    def __init__(self, branches: Collection[str], mapping: Mapping[str, str], path: str) -> None:
        self.path, self.branches = path, set(branches)
        self.by_lower: dict[str, list[str]] = {}
        for branch in branches:
            self.by_lower.setdefault(branch.lower(), []).append(branch)
        self.expressions = {name: Expression(text) for name, text in mapping.items()}
        self.available = {*self.branches, *self.by_lower, *mapping}

    def _branch(self, name: str, wanted_by: str) -> str:
        matches = [name] if name in self.branches else self.by_lower.get(name.lower(), [])
        if not matches:
            hint = suggestion(name, self.branches)
            raise InputError(f"{self.path}: has no branch '{name}', which the mapping of {wanted_by} reads.{hint}")
        if len(matches) > 1:
            raise InputError(f"{self.path}: {name} could be {' or '.join(matches)}; choose one with --columns")
        return matches[0]

    def sources(self, name: str) -> dict[str, str]:
        """The branches that a column is made from, by the names that its expression gives them."""
        words = self.expressions[name].names if name in self.expressions else [name]
        return {word: self._branch(word, name) for word in words}

    def apply(self, chunk: Mapping[str, Any], names: Collection[str], first_entry: int) -> dict[str, Flat]:
        """Flatten a chunk of branches into event columns."""
        where = self.path, first_entry
        needed = {branch for name in names for branch in self.sources(name).values()}
        flat = {branch: flatten_column(branch, chunk[branch], *where) for branch in needed}
        inputs = {name: {word: flat[branch] for word, branch in self.sources(name).items()} for name in names}
        lengths = {level_of(name): own for name in names for _, own in inputs[name].values() if own is not None}
        lengths["event"] = np.ones(len(next(iter(chunk.values()))), np.int64)
        return {
            name: self._evaluate(name, inputs[name], lengths, first_entry)
            if name in self.expressions
            else inputs[name][name]
            for name in names
        }

    def _evaluate(self, name: str, inputs: Mapping[str, Flat], lengths: Mapping[str, Array], first_entry: int) -> Flat:
        """Constants and per-event branches are repeated for each of the event's tracks or hits."""
        level, lists = level_of(name), {word: own for word, (_, own) in inputs.items() if own is not None}
        if level not in lengths or (lists and level == "event"):
            shape = "one number" if level == "event" else "a list of numbers"
            raise InputError(f"{self.path}: the mapping of {name} must give {shape} per event")
        leader, counts = next(iter(lists.items()), (name, lengths[level]))
        for word, own in lists.items():
            same_counts(word, own, leader, counts, self.path, first_entry)
        columns = {
            word: values if own is not None else np.repeat(values, counts) for word, (values, own) in inputs.items()
        }
        columns |= {
            word: np.ma.filled(x.astype(np.float64), np.nan) for word, x in columns.items() if np.ma.is_masked(x)
        }
        values = self.expressions[name].evaluate(columns.__getitem__)
        return np.broadcast_to(values, counts.sum()), None if level == "event" else counts
