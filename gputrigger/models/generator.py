"""A fast simulation: one generator for each species, with what is known of its uncertainty."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..backends.base import Backend, Sample
from ..errors import ModelError
from ..io.atomic import replacing
from . import archive
from .archive import Arrays, group, prefixed
from .network import finite
from .sampler import Curves, Sampler

if TYPE_CHECKING:
    from ..settings import PathLike

Label = str | float | None  # a value of the column `by`; None where there is no such column


class Species(NamedTuple):
    members: tuple[Sampler, ...]  # the first gives the nominal sample
    width: Sampler | None  # the members' systematic spread, from the inputs alone
    limits: np.ndarray  # (2, inputs): the lowest and the highest training values

    def arrays(self) -> Arrays:
        parts = {f"member{i}": member for i, member in enumerate(self.members)} | {"width": self.width}
        groups = [prefixed(name, part.arrays()) for name, part in parts.items() if part]
        return {"limits": self.limits} | {name: values for arrays in groups for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_members: int) -> Self:
        members = tuple(Sampler.from_arrays(group(arrays, f"member{i}")) for i in range(n_members))
        width = Sampler.from_arrays(own) if (own := group(arrays, "width")) else None
        return cls(members, width, finite("training limits", arrays["limits"], 2))


class Scan(NamedTuple):
    """Bands between straight lines in the normal scores of two inputs. Training saw the lower half of them."""

    inputs: tuple[str, ...]
    curves: Curves
    edges: np.ndarray  # between the bands, in the sum of the scores

    @property
    def trained_bands(self) -> int:
        return (len(self.edges) + 1) // 2

    def band(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.searchsorted(self.edges, self.curves(np.array([columns[name] for name in self.inputs])).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Generator:
    """Made by `train_fastsim` or `load_generator`."""

    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    species: dict[Label, Species]
    by: str | None = None
    whole: tuple[str, ...] = ()  # the targets that are rounded to whole numbers
    scan: Scan | None = None
    notes: dict[str, Any] = field(default_factory=dict)  # how it was made
    source: str = "generator"

    def __post_init__(self) -> None:
        names = [*self.conditions, *self.targets]
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise ModelError("its columns need names that differ")
        if not self.species or (self.by is None) != (None in self.species) or not self.n_members:
            raise ModelError("its generators do not match its species")
        for members, width, limits in self.species.values():
            shapes = {(len(part.inputs), len(part.targets)) for part in (*members, width) if part}
            alike = len(members) == self.n_members and bool(width) == self.has_width
            if shapes != {(len(self.inputs), len(self.targets))} or limits.shape != (2, len(self.inputs)) or not alike:
                raise ModelError("a generator does not match its columns, or the other species'")
        if self.scan and not (set(self.scan.inputs) <= set(self.inputs) and len(self.scan.curves) == 2):
            raise ModelError("its scan does not match its inputs")

    def __repr__(self) -> str:
        return f"<Generator {self.source}: {', '.join(self.targets)} from {', '.join(self.conditions)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the compiled tables."""
        return type(self), tuple(getattr(self, member.name) for member in fields(self))

    @property
    def conditions(self) -> tuple[str, ...]:
        """All that a row must hold."""
        return self.inputs if self.by is None else (*self.inputs, self.by)

    @property
    def n_members(self) -> int:
        return len(next(iter(self.species.values())).members)

    @property
    def has_width(self) -> bool:
        return next(iter(self.species.values())).width is not None

    def sample(self, table: Any, seed: int = 0, **options: Any) -> dict[str, Array]:
        """Draw the targets for each row; this is `gputrigger.sample` with one generator."""
        from ..fastsim.sampling import sample

        return sample(table, self, seed, **options)

    def compiled(self, sampler: Sampler, backend: Backend, half: bool) -> Sample:
        if (key := (sampler, backend, half)) not in self._compiled:
            self._compiled[key] = backend.sampler(sampler, half)
        return self._compiled[key]

    @cached_property
    def _compiled(self) -> dict[tuple[Sampler, Backend, bool], Sample]:
        return {}

    def member(self, index: int) -> Self:
        """One member, as a generator of its own."""
        species = {key: Species((own.members[index],), None, own.limits) for key, own in self.species.items()}
        return replace(self, species=species)

    def summary(self) -> Self:
        """The nominal generator and the network that predicts the systematic width, without the other members."""
        if not self.has_width:
            raise ModelError(f"{self.source}: it was trained without an uncertainty, so there is nothing to summarise")
        return replace(self, species={key: own._replace(members=own.members[:1]) for key, own in self.species.items()})

    def _contents(self) -> tuple[dict[str, Any], Arrays]:
        header: dict[str, Any] = {**archive.STAMP, "kind": "generator", "species": list(self.species)}
        header |= {name: getattr(self, name) for name in ("inputs", "targets", "by", "whole", "n_members", "notes")}
        arrays: Arrays = {}
        for i, species in enumerate(self.species.values()):
            arrays |= prefixed(f"species{i}", species.arrays())
        if self.scan:
            header["scan"] = self.scan.inputs
            arrays |= {"scan_edges": self.scan.edges, **prefixed("scan", vars(self.scan.curves))}
        return header, arrays

    @cached_property
    def digest(self) -> str:
        """A hash of everything that decides the samples."""
        return archive.digest_of(*self._contents())

    def info(self) -> dict[str, Any]:
        nominal = {label: species.members[0] for label, species in self.species.items()}
        shapes = {
            label: f"{len(own.network.layers) - 1} x {len(own.network.layers[0].bias)}, {own.n_latent} latent"
            for label, own in nominal.items()
        }
        return {
            "source": self.source,
            "kind": "generator",
            "inputs": list(self.inputs),
            "targets": list(self.targets),
            "by": self.by,
            "networks": {title_of(label): shape for label, shape in shapes.items()},
            "members": self.n_members,
            "systematic_width": self.has_width,
            "scan": self.scan and list(self.scan.inputs),
            "sha256": self.digest,
            "notes": self.notes,
        }

    def save(self, path: "PathLike") -> None:
        with replacing(path) as temporary, temporary.open("wb") as file:
            archive.write(file, *self._contents())


def title_of(label: Label) -> str:
    return "all rows" if label is None else str(label)


def is_generator(path: "PathLike") -> bool:
    """Whether a file claims to hold a generator. A file that cannot be read does not."""
    try:
        with zipfile.ZipFile(path) as members:
            return "species0.limits.npy" in members.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def load_generator(source: "Generator | PathLike") -> Generator:
    """Load what `gputrigger train fastsim` wrote."""
    if isinstance(source, Generator):
        return source
    is_path = isinstance(source, str | os.PathLike)
    with archive.loading(name := os.fspath(source) if is_path else type(source).__name__):
        if not is_path or source == "toy" or not (data := Path(source).read_bytes()).startswith(b"PK"):
            raise ModelError("it is no generator; `gputrigger train fastsim` makes those")
        header, arrays = archive.read(data, "generator")
        species = {
            label: Species.from_arrays(group(arrays, f"species{i}"), header["n_members"])
            for i, label in enumerate(header["species"])
        }
        scan = None
        if "scan" in header:
            scan = Scan(
                tuple(header["scan"]), Curves(**group(arrays, "scan")), finite("bands", arrays["scan_edges"], 1)
            )
        inputs, targets, whole = (tuple(header[key]) for key in ("inputs", "targets", "whole"))
        return Generator(inputs, targets, species, header["by"], whole, scan, dict(header["notes"]), name)
