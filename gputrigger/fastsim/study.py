"""Real rows beside generated ones, species by species: what every part of the quality report starts from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, SettingsError
from ..io.tables import Columns, open_table
from ..models.generator import Generator, title_of
from ..stats.classes import class_name
from ..stats.distances import effective_size, weighted_quantiles
from .sampling import sample, species_rows

MAX_ROWS, GENERATED_ROWS, MAX_DRAWS = 1_000_000, 2_000_000, 8
FEWEST_ROWS = 50  # by weight, for any figure
_PIONS = ("211", "pi", "pion")
_HYPOTHESES = {"k": ("321", "k", "kaon"), "p": ("2212", "p", "proton"), "mu": ("13", "mu", "muon")}


class Pair(NamedTuple):
    """Two species, and the target that tells them apart by being higher for the signal."""

    signal: str
    background: str
    score: str


@dataclass
class Part:
    """One species."""

    generator: Generator
    real: Columns
    weight: np.ndarray
    options: dict[str, Any]  # of `sample`
    draws: int

    def __post_init__(self) -> None:
        self.generated = self.drawn(self.generator)

    def drawn(self, generator: Generator) -> Columns:
        """The targets, as (draws, rows)."""
        draws = [sample(self.real, generator, draw=draw, **self.options) for draw in range(self.draws)]
        return {name: np.array([own[name] for own in draws]) for name in generator.targets}

    def bins(self, index: np.ndarray, count: int) -> Iterator[np.ndarray | None]:
        """Each bin's rows, or None where they are too few."""
        for rows in (np.flatnonzero(index == i) for i in range(count)):
            yield rows if effective_size(self.weight[rows]) >= FEWEST_ROWS else None


def _thinned(pieces: Iterable[Columns]) -> tuple[Columns, int]:
    """Every row, or every second, fourth, ... so as to keep at most MAX_ROWS; and the number that there were."""
    kept: Columns = {}
    every, seen = 1, 0
    for piece in pieces:
        for name, values in piece.items():
            kept[name] = np.concatenate([kept.get(name, values[:0]), values[-seen % every :: every]])
        seen += len(values)
        while seen > every * MAX_ROWS:
            kept, every = {name: values[::2] for name, values in kept.items()}, 2 * every
    return kept, seen


class Study:
    def __init__(
        self,
        table: Any,
        generator: Generator,
        weight: str | None,
        axes: Sequence[str],
        tree: str | None,
        **options: Any,
    ) -> None:
        self.generator, self.axes = generator, tuple(axes) or generator.inputs[:2]
        if len(set(self.axes)) != len(self.axes) or len(self.axes) > 2:
            raise SettingsError("the report bins in one or two different columns")
        wanted = [*generator.inputs, *generator.targets, *self.axes, *filter(None, [weight])]
        labels = [] if generator.by is None else [generator.by]
        with open_table(table, tree) as opened:
            self.name = opened.name
            self.columns, self.table_rows = _thinned(piece for piece, _ in opened.chunks(wanted, labels))
        self.columns |= {name: self.columns[name].astype(np.float32) for name in generator.targets}  # as generated
        self.rows = len(self.columns[wanted[0]])
        self.weight = np.ones(self.rows) if weight is None else self.columns[weight].astype(np.float64)
        self.draws, self.parts, first_row = min(GENERATED_ROWS // max(self.rows, 1), MAX_DRAWS), {}, 0
        for label, index in zip(generator.species, species_rows(generator, self.columns), strict=True):
            rows = slice(None) if index is None else index
            if effective_size(self.weight[rows]) >= FEWEST_ROWS:
                real = {name: values[rows] for name, values in self.columns.items()}
                own = options | {"first_row": first_row}
                self.parts[class_name(title_of(label))] = Part(generator, real, self.weight[rows], own, self.draws)
                first_row += len(self.weight[rows])
        if not self.parts or self.weight.sum() <= 0:
            raise InputError(f"{self.name}: no species has the weight of {FEWEST_ROWS} rows, which a report needs")

    def edges(self, axis: str, count: int) -> np.ndarray:
        """Of at most `count` bins that hold equal weights."""
        values = self.columns[axis]
        inner = np.unique(weighted_quantiles(values, np.arange(1, count) / count, self.weight))
        return np.array([values.min(), *inner[inner < values.max()], values.max()], np.float64)

    def pairs(self, asked: Sequence[Sequence[object]]) -> list[Pair]:
        """By default kaons, protons and muons against pions, where the species and the targets have the usual names."""
        for pair in asked:
            names = [class_name(name) for name in pair]
            if len(names) != 3 or len(self.parts.keys() & names[:2]) != 2 or names[2] not in self.generator.targets:
                raise SettingsError(
                    f"a pair is SIGNAL,BACKGROUND,TARGET, with two of the species {', '.join(self.parts)} and one of "
                    f"{', '.join(self.generator.targets)}"
                )
        return [Pair(*map(class_name, pair)) for pair in asked] or [
            Pair(signal, pion, target)
            for ending, aliases in _HYPOTHESES.items()
            for signal in self.parts
            for pion in self.parts
            for target in self.generator.targets
            if signal.lower() in aliases and pion.lower() in _PIONS
            if target.lower().endswith((f"dll{ending}", f"pid{ending}"))
        ]


def bin_index(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A bin holds its upper edge, and the first one also its lower edge."""
    return np.searchsorted(edges[1:-1], values)
