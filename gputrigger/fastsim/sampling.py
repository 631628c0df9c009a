"""Drawing targets for the rows of a table."""

import operator
import re
import zlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Array, namespace, on_device, to_host
from ..backends import choose_backend
from ..backends.base import Backend, Stream
from ..errors import InputError, SettingsError
from ..models.generator import Generator, Species
from ..models.sampler import Sampler
from .chain import OUTSIDE, Chain, member_column, value_of, width_column

if TYPE_CHECKING:
    from ..settings import PathLike


class Sampled(NamedTuple):
    rows: int
    outside: int  # the rows that lie outside a generator's training range
    columns: list[str]


def species_rows(generator: Generator, columns: Mapping[str, Array], first_row: int = 0) -> list[Array | None]:
    """Each species' indices, or None for all rows."""
    if generator.by is None:
        return [None]
    labels = value_of(generator.by, columns)
    xp, is_text = namespace(labels), labels.dtype.kind == "U"
    claimed, indices = xp.zeros(len(labels), bool), []
    for label in generator.species:
        comparable = is_text or not isinstance(label, str)
        indices.append(xp.flatnonzero(labels == (str(label) if is_text else label) if comparable else claimed[:0]))
        claimed[indices[-1]] = True
    if not claimed.all():
        row, known = int(claimed.argmin()), ", ".join(map(str, generator.species))
        raise InputError(
            f"{generator.source}: {generator.by} is {labels[row].item()!r} in row {first_row + row + 1}, "
            f"but there are generators only for {known}"
        )
    return indices


class _Step:
    """One generator on one batch, whose inputs are on the back end's device."""

    def __init__(self, generator: Generator, columns: Mapping[str, Array], backend: Backend, stream: Stream) -> None:
        self.generator, self.backend = generator, backend
        self.stream = stream._replace(label=zlib.crc32("\n".join(generator.targets).encode()))
        inputs = [backend.asarray(value_of(name, columns)) for name in generator.inputs]
        self.xp = namespace(inputs[0])
        with np.errstate(over="ignore"):
            self.x = self.xp.stack(inputs, dtype=np.float32)
        if not (present := self.xp.isfinite(self.x)).all():
            row, column = np.argwhere(~to_host(present).T)[0]
            raise InputError(f"{generator.inputs[column]} is missing or not finite in row {stream.first_row + row + 1}")
        indices = species_rows(generator, columns, stream.first_row)
        self.rows = [
            (species, None if index is None else backend.asarray(index))
            for species, index in zip(generator.species.values(), indices, strict=True)
            if index is None or len(index)
        ]

    def _run(self, part: Callable[[Species], Sampler | None], half: bool) -> Array:
        out = self.xp.empty((len(self.generator.targets), self.x.shape[1]), np.float32)
        for species, index in self.rows:
            if sampler := part(species):
                self.generator.compiled(sampler, self.backend, half)(self.x, index, self.stream, out)
        return out

    def draw(self, member: int, half: bool) -> dict[str, Array]:
        drawn = self._run(lambda species: species.members[member % len(species.members)], half)
        columns = zip(self.generator.targets, drawn, strict=True)
        return {name: self.xp.rint(values) if name in self.generator.whole else values for name, values in columns}

    def widths(self) -> dict[str, Array]:
        if not self.generator.has_width:
            return {}
        return dict(
            zip(map(width_column, self.generator.targets), self._run(lambda own: own.width, False), strict=True)
        )

    def outside(self) -> Array:
        flags = self.xp.empty(self.x.shape[1], bool)
        for species, index in self.rows:
            x = self.x if index is None else self.x.take(index, axis=1)
            low, high = self.backend.asarray(species.limits)[:, :, None]
            flags[slice(None) if index is None else index] = ((x < low) | (x > high)).any(axis=0)
        return flags


def _draw(
    chain: Chain, given: Mapping[str, Array], backend: Backend, stream: Stream, members: bool, half: bool
) -> dict[str, Array]:
    new: dict[str, Array] = {}
    flags = []
    columns = {name: values if name in chain.labels else backend.asarray(values) for name, values in given.items()}
    for member in range(chain.n_members if members else 1):
        for generator in chain.generators:
            step = _Step(generator, columns, backend, stream)
            columns |= (drawn := step.draw(member, half))
            if member == 0:
                new |= drawn | step.widths()
                flags.append(step.outside())
            if members:
                new |= {member_column(name, member): values for name, values in drawn.items()}
    new[OUTSIDE] = flags[0] if len(flags) == 1 else namespace(flags[0]).stack(flags).any(axis=0)
    if any(map(on_device, given.values())):
        xp = namespace(next(filter(on_device, given.values())))
        return {name: xp.asarray(values) for name, values in new.items()}
    return {name: to_host(values) for name, values in new.items()}


def _stream(seed: int, draw: int, first_row: int) -> Stream:
    stream = Stream(operator.index(seed), 0, operator.index(draw), operator.index(first_row))
    if min(stream) < 0 or stream.seed >> 64 or stream.draw >> 24 or stream.first_row >> 62:
        raise SettingsError("the seed must be from 0 to below 2^64, the draw below 2^24 and the first row below 2^62")
    return stream


def _in_place(table: Mapping[str, Any], chain: Chain) -> dict[str, Array] | None:
    """The needed columns, if they are plain arrays that need no reader."""
    columns: dict[str, Array] = {name: table.get(name) for name in chain.needs}
    for name, values in columns.items():
        plain = type(values) is np.ndarray or on_device(values)
        if not plain or values.ndim != 1 or values.dtype.kind not in ("biufU" if name in chain.labels else "biuf"):
            return None
    if len({len(values) for values in columns.values()}) > 1:
        raise InputError("a table needs columns, all of one length")
    return columns


def sample(
    table: Any,
    models: Any,
    seed: int = 0,
    *,
    backend: str = "auto",
    threads: int | None = None,
    first_row: int = 0,
    draw: int = 0,
    members: bool = False,
    tensor_cores: bool = False,
) -> dict[str, Array]:
    """Draw the targets of a generator, or of a list of them that chain, and return the new columns.

    table: a dictionary of columns, a data frame or a file. CuPy columns give CuPy columns.
    first_row: the number of the table's first row, where it is part of a larger one. A row's sample depends on
        its inputs, its number, the seed and the draw, and on nothing else.
    draw: another number gives independent samples of the same rows.
    members: also return each member's sample, as `<target>_member<k>`.
    tensor_cores: multiply in float16, which is faster on a GPU and less exact.
    """
    chosen, stream, columns = choose_backend(backend, threads), _stream(seed, draw, first_row), None
    if isinstance(table, Mapping):
        chain = Chain(models, table)
        columns, models = _in_place(table, chain), chain.generators
        if columns is None and any(map(on_device, table.values())):
            raise InputError(f"the table needs the flat columns of numbers {', '.join(chain.needs)}")
    if columns is None:
        from ..io.tables import open_table

        with open_table(table) as opened:
            chain = Chain(models, opened.names)
            columns = opened.read(chain.needs, text=chain.labels)
    return _draw(chain, columns, chosen, stream, members, tensor_cores)


def sample_table(
    table: Any,
    models: Any,
    output: "PathLike",
    seed: int = 0,
    *,
    tree: str | None = None,
    first_row: int = 0,
    **options: Any,
) -> Sampled:
    """Copy a table of any size, piece by piece, with the columns of `sample` added or replaced."""
    from ..io.atomic import protect_inputs
    from ..io.tables import open_table

    with open_table(table, tree) as opened:
        chain, outside, names = Chain(models, opened.names), 0, []
        protect_inputs([output], [generator.source for generator in chain.generators])

        def compute(columns: Mapping[str, np.ndarray], start: int) -> dict[str, np.ndarray]:
            nonlocal outside, names
            new = sample(columns, chain.generators, seed, first_row=first_row + start, **options)
            outside, names = outside + int(new[OUTSIDE].sum()), list(new)
            if flagged:  # for the targets of an earlier generator, which stay
                new[OUTSIDE] |= columns[OUTSIDE] != 0
            return {name: np.full(len(new[OUTSIDE]), np.nan, np.float32) for name in derived} | new

        flagged = [OUTSIDE] * (OUTSIDE in opened.names)
        targets = "|".join(re.escape(name) for generator in chain.generators for name in generator.targets)
        derived = [name for name in opened.names if flagged and re.fullmatch(rf"({targets})_(syst|member\d+)", name)]
        rows = opened.extend(output, chain.needs + flagged, compute, text=chain.labels)
    return Sampled(rows, outside, names)
