"""The one reader of flat tables: ROOT, Parquet and CSV files, and columns in memory."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from ..errors import InputError, SettingsError, suggestion
from ..menu.expression import Expression
from ..settings import PathLike
from .atomic import protect_inputs
from .csv_layout import NO_WORD
from .inputs import as_names, is_url
from .memory import InMemory, as_awkward
from .sources import TREE, Chunk, Source, open_source
from .writers import format_of, open_writer

Columns = dict[str, np.ndarray]
CHUNK_VALUES = 1 << 23
ONES = "(1.0)"  # the weight where none is given, spelled as no column is


def _as_chunk(columns: Mapping[str, Any]) -> Chunk:
    return {name: as_awkward(values) for name, values in columns.items()}


class Table:
    """An open table. Wherever it takes a column's name, it also takes an expression over columns."""

    def __init__(self, source: Source) -> None:
        self.source, self.name, self.names = source, source.path, source.names
        self._exact, spellings = set(self.names), Counter(map(str.lower, self.names))
        self._by_lower = {name.lower(): name for name in self.names if spellings[name.lower()] == 1}

    def _column(self, name: str) -> str:
        """The column of this name, or the only one that differs in letter case; else empty."""
        return name if name in self._exact else self._by_lower.get(name.lower(), "")

    def _expression(self, text: str) -> Expression:
        if self._column(text):
            return Expression(f"col({text!r})")
        try:
            expression = Expression(text)
        except SettingsError:
            if not suggestion(text, self.names, 0.85) and any(sign in text for sign in "<>=!&|()*^"):
                raise
            missing = [text]
        else:
            if not (missing := [name for name in expression.names if not self._column(name)]):
                return expression
        hint = (
            suggestion(missing[0], self.names)
            or f" It has {', '.join(self.names[:12])}{', …' * (len(self.names) > 12)}"
        )
        raise InputError(f"{self.name}: has no column '{missing[0]}'.{hint}")

    def columns_in(self, *expressions: str) -> set[str]:
        return {self._column(name) for text in expressions for name in self._expression(text).names}

    def _flat(self, name: str, array: Any) -> np.ndarray:
        """Missing numbers become NaN, and missing text becomes empty."""
        try:
            values = ak.to_numpy(array) if isinstance(array, ak.Array) else array
        except (TypeError, ValueError):
            values = None
        if values is None or values.ndim != 1 or values.dtype.kind not in "biufUS":
            raise InputError(f"{self.name}: {name} does not hold one number or word per row")
        if values.dtype.kind in "US":
            return np.ma.filled(values.astype(str), "")
        if np.ma.is_masked(values):
            return np.ma.filled(values if values.dtype.kind == "f" else values.astype(np.float64), np.nan)
        return np.asarray(values)

    def peek(self, rows: int = 100) -> Columns:
        """The first rows of the columns that hold one number or word per row."""
        first, columns = next(self.source.chunks(self.names, rows)), {}
        for name in self.names:
            with suppress(InputError):
                columns[name] = self._flat(name, first[name])
        return columns

    def _numbers(self, name: str, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if values.dtype.kind != "U":
            return values
        for row, cell in enumerate(values.tolist()):
            try:
                float(cell.replace(",", ".") or "nan")
            except ValueError:
                raise InputError(f"{self.name}: {name} is not a number in row {rows[row]}: {cell[:40]!r}") from None
        for row in np.flatnonzero(np.strings.count(values, ",") + np.strings.count(values, "."))[:1]:
            raise InputError(
                f"{self.name}: {name} is {str(values[row])!r} in row {rows[row]}, which may have a thousands "
                "separator or a decimal one; save it with decimal points and no thousands separators"
            )
        return np.where(values == "", "nan", values).astype(np.float64)

    def _values(self, key: str, expression: Expression, flat: Columns, rows: np.ndarray, text: bool) -> np.ndarray:
        if text and key in flat:
            return flat[key]
        inputs = {name: self._numbers(name, flat[name], rows) for name in expression.names}
        values = expression.evaluate(inputs.__getitem__)
        return np.full(len(rows), values) if np.ndim(values) == 0 else values

    def condition(self, name: str, values: np.ndarray) -> np.ndarray:
        """The values of a cut, which may also be a column of 0 and 1."""
        if values.dtype.kind != "b" and not ((values == 0) | (values == 1)).all():
            raise SettingsError(f"'{name[:60]}' is a number, where a condition such as 'x > 0' is needed")
        return values.astype(bool, copy=False)

    def chunks(
        self,
        wanted: Iterable[str],
        text: Collection[str] = (),
        finite: bool | Collection[str] = True,
        everything: bool = False,
        cut: str | None = None,
    ) -> Iterator[tuple[Columns, Chunk]]:
        """Pieces of the table: the wanted values, and the columns that were read, which may be `everything`.

        Those in `text` may hold words, and the others must be numbers. `finite` says which may not be missing
        or infinite: all, none or some. With a `cut`, the values are those of the rows that pass.
        """
        expressions = {name: self._expression(name) for name in (*wanted, *text)}
        selection = self._expression(cut) if cut else None
        needed = list(dict.fromkeys(name for own in (*expressions.values(), selection) if own for name in own.names))
        names = self.names if everything else list(dict.fromkeys(map(self._column, needed))) or self.names[:1]
        complete, done = expressions if finite is True else finite or (), 0
        for stored in self.source.chunks(names, max(CHUNK_VALUES // len(names), 1000)):
            flat = {name: self._flat(name, stored[self._column(name)]) for name in needed}
            rows = np.arange(done + 1, (done := done + len(stored[names[0]])) + 1)
            if cut and selection:
                kept = np.flatnonzero(self.condition(cut, self._values(cut, selection, flat, rows, False)))
                flat, rows = {name: values[kept] for name, values in flat.items()}, rows[kept]
            columns = {key: self._values(key, own, flat, rows, key in text) for key, own in expressions.items()}
            for key in complete:
                words = columns[key].dtype.kind == "U"
                if (absent := np.isin(columns[key], [*NO_WORD, "nan"]) if words else ~np.isfinite(columns[key])).any():
                    raise InputError(f"{self.name}: {key} is missing or not finite in row {rows[absent.argmax()]}")
            yield columns, stored

    def read(
        self,
        wanted: Iterable[str],
        text: Collection[str] = (),
        finite: bool | Collection[str] = True,
        cut: str | None = None,
    ) -> Columns:
        """Whole columns; see `chunks`."""
        parts = [columns for columns, _ in self.chunks(wanted, text, finite, cut=cut)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def extend(
        self,
        output: PathLike,
        wanted: Iterable[str],
        compute: Callable[[Columns, int], Mapping[str, np.ndarray]],
        text: Collection[str] = (),
        finite: bool | Collection[str] = True,
    ) -> int:
        """Copy the table with new columns, and return its number of rows.

        `compute` takes a piece's wanted values and its first row. A new column replaces one of the same name.
        """
        return self._copy(
            output, self.chunks(wanted, text, finite, everything=True), lambda c, rows: compute(c, rows.start)
        )

    def add(self, output: PathLike, new: Mapping[str, np.ndarray]) -> int:
        """`extend`, with columns that are already known for all rows."""
        pieces = self.chunks((), everything=True)
        return self._copy(output, pieces, lambda _, rows: {name: values[rows] for name, values in new.items()})

    def _copy(
        self,
        output: PathLike,
        pieces: Iterable[tuple[Columns, Chunk]],
        compute: Callable[[Columns, slice], Mapping[str, np.ndarray]],
    ) -> int:
        self.check_output(output)
        done = 0
        with open_writer(output, table=self.source.tree_name) as writer:
            for columns, stored in pieces:
                rows = slice(done, done := done + len(stored[self.names[0]]))
                writer.write(_as_chunk(stored | dict(compute(columns, rows))))
        return done

    def check_output(self, output: PathLike) -> None:
        """Refuse a name that a copy of the table cannot have."""
        format_of(output, table=True)
        protect_inputs([output], [self.name])


@contextmanager
def open_table(table: Any, tree: str | None = None) -> Iterator[Table]:
    """Open a path or URL, or take a dictionary of columns, a data frame, an Arrow table or a record array."""
    if isinstance(table, str | os.PathLike):
        name = os.fspath(table)
        # LHCb's ntuples have their luminosity in a second tree.
        with open_source(
            name if is_url(name) else str(Path(name).expanduser()),
            tree,
            lambda names: not all(name.startswith("IntegratedLuminosity") for name in names),
            text=True,
        ) as source:
            yield Table(source)
    else:
        yield Table(InMemory(table))


def read_table(path: PathLike, columns: Iterable[str] | None = None, tree: str | None = None) -> Columns:
    """A flat ROOT, Parquet or CSV table as NumPy arrays; by default every column with a number or word per row."""
    with open_table(path, tree) as table:
        names = list(table.peek(1000)) if columns is None else as_names(columns)
        return table.read((), text=names, finite=False)


def write_table(table: Any, path: PathLike) -> None:
    """Write columns to a file whose name ends in .root, .parquet, .csv or .tsv; the last two also with .gz."""
    with open_table(table) as opened:
        opened.add(path, {})


def write_pieces(pieces: Iterable[Columns], path: PathLike) -> None:
    """`write_table`, for one piece after another."""
    with open_writer(path, table=TREE) as writer:
        for piece in pieces:
            writer.write(_as_chunk(piece))
