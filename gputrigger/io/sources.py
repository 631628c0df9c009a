"""Columns of a TTree, an RNTuple or a Parquet file, under the names that the file gives them."""

import glob
import json
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import Any

import awkward as ak
import fsspec
import uproot

from ..errors import InputError, blaming, suggestion

TREE = "events"
RECORD_KEY = "gputrigger"  # where an output says what made it

# libdeflate gives the same bytes as Python's zlib in half the time. uproot 5.7 documents ZLIB.library
# as the switch, but reads through another object.
ZLIB_READER = getattr(uproot.compression, "_decompress_ZLIB", uproot.ZLIB)
ZLIB_READER.library = "deflate"

Chunk = dict[str, Any]


def from_arrow(column: Any) -> Any:
    """Categories become their values."""
    return ak.from_arrow(column.cast(column.type.value_type) if hasattr(column.type, "index_type") else column)


class Source(ABC):
    path: str
    names: list[str]
    n_entries: int
    tree_name = TREE

    @abstractmethod
    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]: ...

    def _record(self) -> str | bytes | None:
        return None

    def chunks(self, names: Sequence[str], step: int, pool: Executor | None = None) -> Iterator[Chunk]:
        """Awkward arrays of at most `step` entries. A file with no entries gives one empty chunk."""
        with blaming(InputError, f"{self.path}: cannot be read"):
            yield from self._chunks(names, step, pool)

    def record(self) -> dict[str, Any] | None:
        """What gputrigger noted in a file that it wrote."""
        with blaming(InputError, f"{self.path}: cannot be read"):
            return json.loads(text) if (text := self._record()) else None


class _Root(Source):
    def __init__(self, path: str, file: Any, tree: Any) -> None:
        self.path, self.file, self.tree, self.n_entries = path, file, tree, tree.num_entries
        self.names = _root_names(tree)
        if isinstance(tree, uproot.TTree):
            self.tree_name = tree.object_path.strip("/").partition(";")[0]

    def _record(self) -> str | None:
        return str(self.file[RECORD_KEY]) if self.file.classnames(cycle=False).get(RECORD_KEY) == "TObjString" else None


class _TTree(_Root):
    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        pools = {"decompression_executor": pool}
        if not self.n_entries:
            return iter([{name: self.tree[name].array(entry_stop=0) for name in names}])
        wanted = set(names)
        return self.tree.iterate(filter_branch=lambda branch: branch.name in wanted, step_size=step, how=dict, **pools)


class _RNTuple(_Root):
    def _read(self, names: Sequence[str], start: int, stop: int) -> Chunk:
        arrays = self.tree.arrays(
            filter_name=list(map(glob.escape, names)), entry_start=start, entry_stop=stop, array_cache=None
        )
        return {name: arrays[name if name in arrays.fields else tuple(name.split("."))] for name in names}

    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        """Whole clusters at a time, since uproot unpacks all of a cluster for any part of it."""
        start = 0
        for cluster in self.tree.cluster_summaries:
            stop = cluster.num_first_entry + cluster.num_entries
            if stop - start >= step or stop == self.n_entries > start:
                arrays = self._read(names, start, stop)
                for at in range(0, stop - start, step):
                    yield {name: array[at : at + step] for name, array in arrays.items()}
                start = stop
        if not self.n_entries:
            yield self._read(names, 0, 0)


class _Parquet(Source):
    def __init__(self, path: str, stream: Any) -> None:
        import pyarrow.parquet

        # Small buffers keep the memory flat however large the row groups are.
        self.path, self.file = (path, pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False))
        self.n_entries = self.file.metadata.num_rows
        self.paths = {
            ".".join(path): path for field in self.file.schema_arrow for path in _leaves(field.type, [field.name])
        }
        self.names = list(self.paths)

    def _columns(self, table: Any, names: Sequence[str]) -> Chunk:
        chunk = {}
        for name in names:
            top, *inner = self.paths[name]
            with blaming(InputError, f"{self.path}: the column {name} cannot be read"):
                chunk[name] = reduce(operator.getitem, inner, from_arrow(table[top]))
        return chunk

    def _chunks(self, names: Sequence[str], step: int, pool: Executor | None) -> Iterator[Chunk]:
        tops = list(dict.fromkeys(self.paths[name][0] for name in names))
        for batch in self.file.iter_batches(step, columns=tops, use_threads=pool is not None):
            yield self._columns(batch, names)
        if not self.n_entries:
            import pyarrow

            yield self._columns({field.name: pyarrow.array([], field.type) for field in self.file.schema_arrow}, names)

    def _record(self) -> bytes | None:
        return (self.file.metadata.metadata or {}).get(RECORD_KEY.encode())


def _leaves(kind: Any, path: list[str]) -> list[list[str]]:
    """The members of structs, also within lists, each as a column with a dotted name."""
    import pyarrow

    inner = (
        kind.value_type
        if isinstance(kind, pyarrow.ListType | pyarrow.LargeListType) and not isinstance(kind, pyarrow.MapType)
        else kind
    )
    if isinstance(inner, pyarrow.StructType):
        return [leaf for field in inner for leaf in _leaves(field.type, [*path, field.name])]
    return [path]


def _root_names(tree: Any) -> list[str]:
    if isinstance(tree, uproot.TTree):
        return [branch.name for branch in tree.itervalues(recursive=True) if not branch.branches]
    return list(tree.keys())


def _choose_tree(path: str, file: Any, asked: str | None, suits: Callable[[Collection[str]], bool]) -> Any:
    classes = file.classnames(cycle=False)
    trees = [name for name, kind in classes.items() if kind in ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")]
    if asked is not None:
        if asked.strip("/").partition(";")[0] not in trees:
            raise InputError(f"{path}: has no tree '{asked}', only: {', '.join(trees)}.{suggestion(asked, trees)}")
        return file[asked]
    if not trees:
        raise InputError(f"{path}: holds no TTree or RNTuple")
    candidates = [name for name in trees if len(trees) == 1 or suits(_root_names(file[name]))] or trees
    if len(candidates) > 1:
        raise InputError(f"{path}: has several trees: {', '.join(candidates)}. Choose one with --tree.")
    return file[candidates[0]]


@contextmanager
def open_source(
    path: str, tree: str | None = None, suits: Callable[[Collection[str]], bool] = bool, text: bool = False
) -> Iterator[Source]:
    """Open a path or URL by its content. Among several trees, take the only one whose columns `suits` accepts.

    With `text`, any other file is read as CSV.
    """
    with ExitStack() as stack:
        source: Source
        with blaming(InputError, f"{path}: cannot be read"):
            system, inner = fsspec.url_to_fs(path)
            stream = stack.enter_context(
                system.open(inner, "rb", cache_type="none") if "://" in path else system.open(inner)
            )
            magic = stream.read(4)
            if magic == b"PAR1":
                source = _Parquet(path, stream)
            elif magic == b"root":
                # A mapping keeps uproot from reading a colon in the path as the start of a tree's name.
                file = stack.enter_context(uproot.open({path: None}, array_cache=None))
                chosen = _choose_tree(path, file, tree, suits)
                source = (_TTree if isinstance(chosen, uproot.TTree) else _RNTuple)(path, file, chosen)
            elif magic and text:
                from .csv_files import CsvSource

                source = CsvSource(path)
            else:
                raise InputError(f"{path}: cannot be read: it is {'neither ROOT nor Parquet' if magic else 'empty'}")
        yield source
