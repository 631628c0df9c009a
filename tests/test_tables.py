"""Flat tables in every format, and CSV as people save it."""

import gzip

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from helpers import write_tree
from hypothesis import given
from hypothesis import strategies as st

import gputrigger as gt
from gputrigger.io.tables import open_table, read_table, write_table

CLEAN = "M,n,kind\n3.5,1,mu\n-0.25,20,pi\n1200.0,300,K\n"
SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "capitals": CLEAN.replace("M,n,kind", "m,N,KIND"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "".join("".join(f"{cell:>9}" for cell in line.split(",")) + " \n" for line in CLEAN.split()),
    "title with a comma": "Run 5, magnet up\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "padded": CLEAN.replace(",", " , "),
    "continental": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Muons of 2024\n\n" + CLEAN,
    "padded title": "Muons of 2024,,\n,,\n" + CLEAN,
    "comments": "# made by me, today\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("mu\n", "mu\n\n,,\n") + ",,\n  \n",
    "quoted": '"M","n","kind"\n"3.5","1","mu"\n"-0.25","20","pi"\n"1.2E+03","300","K"\n',
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "pandas index": ",M,n,kind\n0,3.5,1,mu\n1,-0.25,20,pi\n2,1200.0,300,K\n",
    "line break in a cell": 'M,n,kind,note\n3.5,1,mu,"a\nb"\n-0.25,20,pi,"c,\nd"\n1200.0,300,K,\n',
}


def saved(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def as_lists(columns):
    return {name: values.tolist() for name, values in columns.items()}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_csv_as_people_save_it(tmp_path, text):
    expected = {"M": [3.5, -0.25, 1200], "n": [1, 20, 300], "kind": ["mu", "pi", "K"]}
    assert as_lists(read_table(saved(tmp_path, text), list(expected))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\t2.5\n0\t3.5\n", {"c0": [1, 0], "c1": [2.5, 3.5]}),
        ("# a b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        (",0,1\n0,5,6\n", {"Unnamed: 0": [0], "0": [5], "1": [6]}),
        ("pi,1.5\nK,2.5\n", {"c0": ["pi", "K"], "c1": [1.5, 2.5]}),
        ("0,1\n5,6\n", {"0": [5], "1": [6]}),
        ("M\n3,5\n3,75\n", {"M": [3.5, 3.75]}),
        ("the mass\n3.5\n4.5\n", {"the mass": [3.5, 4.5]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b\nTRUE,007\nfalse,12\n", {"a": [True, False], "b": ["007", "12"]}),
        ("a,b\n18446744073709551615,123456789012345678901\n", {"a": [2**64 - 1], "b": ["123456789012345678901"]}),
    ],
)
def test_other_layouts(tmp_path, text, expected):
    assert as_lists(read_table(saved(tmp_path, text))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("M;n\n12,345;2.5\n", "thousands"),
        ("M,n\nx,1,2\ny,3,4\n", "header has 2 cells, but its rows have 3"),
        ("M,M\n1,2\n", "more than one column called 'M'"),
        ("M,n\n1,2\n,3\n", "M is missing or not finite in row 2"),
        ("M,n\n1,2\n3 GeV,3\n", "not a number in row 2: '3 GeV'"),
        ('M,n\n"1,234",2\n12,3\n', "thousands"),
        ("M;n\n1.234;2,5\n12;3\n", "thousands"),
        ("mass,n\n1,2\n", "no column 'M'. It has mass, n"),
        ("M,n\n1,2\n3,4\n5,6,7\n", "Expected 2 columns"),
        ("\n\n", "no table"),
        ("", "empty"),
    ],
)
def test_doubts_are_named(tmp_path, text, message):
    with pytest.raises(gt.InputError, match=message), open_table(saved(tmp_path, text)) as table:
        table.read(["M"])


@pytest.mark.parametrize("suffix", ["root", "parquet", "csv", "tsv", "csv.gz"])
@pytest.mark.parametrize("rows", [0, 5])
def test_round_trip(tmp_path, suffix, rows):
    columns = {
        "x": np.array([0.1, np.nan, -np.inf, 1e-300, 3]),
        "event": np.array([2**63 + 1, 0, 1, 2, 3], np.uint64),
        "ok": np.array([True, False, True, True, False]),
        "text": np.array(["=1+1", "'=x", 'a "b",\nc', "-", "μ"]),
    }
    write_table({name: values[:rows] for name, values in columns.items()}, tmp_path / f"t.{suffix}")
    back = read_table(tmp_path / f"t.{suffix}")
    assert list(back) == list(columns)
    for name, values in columns.items():
        assert list(map(str, back[name])) == list(map(str, values[:rows]))


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20))
def test_floats_survive_csv(tmp_path_factory, values):
    write_table({"x": values, "i": range(len(values))}, path := tmp_path_factory.mktemp("t") / "t.csv")
    assert pd.read_csv(path, dtype=float)["x"].tolist() == values
    with open_table(path) as table:
        assert table.read(["x"], finite=False)["x"].tolist() == values


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table({"=name": ["=cmd()", "@x", "+a", "-1.5", "fine"]}, tmp_path / "t.csv.gz")
    cells = gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).decode().replace('"', "").split()
    assert cells == ["'=name", "'=cmd()", "'@x", "'+a", "-1.5", "fine"]


def test_tables_in_memory_and_expressions():
    columns = {"a": [1.0, 2.0], "b c": [3, 4], "kind": ["x", "y"]}
    frame = pd.DataFrame(columns)
    for given_as in (columns, frame, pa.table(columns), ak.Array(columns), frame.to_records(index=False)):
        with open_table(given_as) as table:
            got = table.read(["b c", "a * col('b c')", "a > 1", "2"], text=["kind"])
        assert list(as_lists(got).values()) == [[3, 4], [3, 8], [False, True], [2, 2], ["x", "y"]]


def test_nulls_and_categories_of_parquet(tmp_path):
    pq.write_table(pa.table({"n": [1, None], "kind": pa.array(["a", "b"]).dictionary_encode()}), tmp_path / "t.parquet")
    write_table(tmp_path / "t.parquet", tmp_path / "t.csv")
    for name in ("t.parquet", "t.csv"):
        np.testing.assert_equal(read_table(tmp_path / name), {"n": [1, np.nan], "kind": ["a", "b"]})


def test_a_copy_keeps_every_branch_and_the_trees_name(tmp_path):
    source = write_tree(
        tmp_path / "in.root", {"x": [1.0, 2.0], "track_a": [[1], []], "track_b": [[], [2, 3]]}, "d/Decay"
    )
    with open_table(source) as table:
        table.extend(tmp_path / "out.root", ["x"], lambda columns, first: {"y": 2 * columns["x"]})
        with pytest.raises(gt.OutputError, match="would replace the input"):
            table.add(source, {})
        with pytest.raises(gt.OutputError, match="lists"):
            table.add(tmp_path / "out.csv", {})
        with pytest.raises(gt.InputError, match="one number or word per row"):
            table.read(["track_a"])
    tree = uproot.open(tmp_path / "out.root")["d/Decay"]
    assert [tree[name].array().tolist() for name in ("y", "track_a", "track_b")] == [[2, 4], [[1], []], [[], [2, 3]]]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.root", "out.root"]


def test_real_tables(data, tmp_path):
    for name, options in (("cms_2011_psi2S_mumu.csv", {}), ("uci_higgs_7000.tsv", {"sep": "\t", "header": None})):
        expected = pd.read_csv(data / "tables" / name, **options)
        assert list(as_lists(read_table(data / "tables" / name)).values()) == [expected[c].tolist() for c in expected]
    ntuple = data / "tables/lhcb_simulation_ntuple.root"
    with open_table(ntuple) as table:
        table.add(tmp_path / "copy.root", {})
        before, after = (
            uproot.open(path)[table.source.tree_name].arrays() for path in (ntuple, tmp_path / "copy.root")
        )
    assert len(before.fields) == 1356
    assert all(ak.array_equal(before[name], after[name], equal_nan=True) for name in before.fields[::7])


def test_a_data_frame_with_gaps_categories_and_an_index(tmp_path, monkeypatch):
    columns = {"run": [7, 8], "x": [1.5, None], "kind": pd.Categorical(["mu", None]), "ok": pd.array([True, None])}
    frame = pd.DataFrame(columns | {"big": np.array([1, 2], ">i4").astype(object)}).set_index("run")
    frame.to_parquet(tmp_path / "t.parquet", index=True)
    monkeypatch.setenv("HOME", str(tmp_path))
    for source in (frame, "~/t.parquet"):
        np.testing.assert_equal(read_table(source, ["ok", "big"]), {"ok": [1, np.nan], "big": [1, 2]})
        with pytest.raises(gt.InputError, match="kind is missing"), open_table(source) as table:
            table.read([], ["kind"])
    frame.drop(columns="ok").to_parquet(tmp_path / "t.parquet", index=True)
    for source in (frame.drop(columns="ok"), "~/t.parquet"):
        write_table(source, "~/t.root")
        expected = {"run": [7, 8], "x": [1.5, np.nan], "kind": ["mu", ""], "big": [1, 2]}
        np.testing.assert_equal(read_table(tmp_path / "t.root"), expected)
    write_table({"x": np.arange(3, dtype=">f4")}, "~/t.csv")
    assert read_table("~/t.csv")["x"].tolist() == [0, 1, 2]
