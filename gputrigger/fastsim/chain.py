"""Generators that read one another's targets: their order, and the columns that they need."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..arrays import Array
from ..errors import SettingsError
from ..models.generator import Generator, load_generator

OUTSIDE = "fastsim_outside"


def member_column(target: str, member: int) -> str:
    return f"{target}_member{member}"


def width_column(target: str) -> str:
    return f"{target}_syst"


def _sources(condition: str, known: Collection[str]) -> list[str]:
    """The columns behind a condition, which is a column or an expression."""
    if condition in known or condition.isidentifier():
        return [condition]
    from ..menu.expression import Expression

    try:
        return list(Expression(condition).names)
    except SettingsError:
        return [condition]  # a column with an unusual name, which the table will miss


def value_of(condition: str, columns: Mapping[str, Array]) -> Array:
    if condition in columns:
        return columns[condition]
    from ..menu.expression import Expression

    return Expression(condition).evaluate(columns.__getitem__)


class Chain:
    """One generator or several, each after those whose targets it reads. `available` names the table's columns."""

    def __init__(self, models: Any, available: Collection[str]) -> None:
        generators = [load_generator(model) for model in (models if isinstance(models, list | tuple) else [models])]
        if not generators:
            raise SettingsError("sampling needs at least one generator")
        makers: dict[str, Generator] = {}
        for generator in generators:
            if twice := [target for target in generator.targets if target in makers]:
                raise SettingsError(f"{makers[twice[0]].source} and {generator.source} both generate {twice[0]}")
            makers |= dict.fromkeys(generator.targets, generator)
        known = {*available, *makers}
        reads = {own: [name for text in own.conditions for name in _sources(text, known)] for own in generators}
        graph = {own: [makers[name] for name in names if name in makers] for own, names in reads.items()}
        try:
            self.generators = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = " and ".join(generator.source for generator in error.args[1][1:])
            raise SettingsError(f"{circle}: a generator cannot depend on its own targets") from None
        self.needs = list(dict.fromkeys(name for names in reads.values() for name in names if name not in makers))
        self.labels = [own.by for own in generators if own.by is not None and own.by in self.needs]

    @property
    def n_members(self) -> int:
        """Member k of an ensemble reads member k of the others, and the one sample of a single generator."""
        counts = {generator.n_members for generator in self.generators} - {1}
        if len(counts) != 1:
            raise SettingsError(
                "to sample members, the ensembles of a chain must be of one size"
                if counts
                else "there are no members to sample: train with --uncertainty, and keep more than the summary"
            )
        return counts.pop()
