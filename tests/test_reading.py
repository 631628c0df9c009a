"""Event files and arrays as users have them, and the errors for those that cannot be right."""

import functools
import http.server
import threading

import awkward as ak
import numpy as np
import pytest
import uproot
from helpers import assert_same, branches, changed, one_event, write_tree

import gputrigger as gt


def rntuple(path, arrays):
    with uproot.recreate(path) as file:
        file["a/b/ntuple"] = {name: array[:100] for name, array in arrays.items()}
        if len(arrays["run"]):
            file["a/b/ntuple"].extend({name: array[100:] for name, array in arrays.items()})


def cycles(path, arrays):
    write_tree(path, {name: array[:5] for name, array in arrays.items()})
    write_tree(path, arrays)


def beside_another_tree(path, arrays):
    write_tree(path, {"luminosity": [1.0]}, "lumi")
    write_tree(path, arrays, "Tuple/DecayTree")


def nullable_parquet(path, arrays):
    import pyarrow
    import pyarrow.parquet

    table = {
        name: pyarrow.array(
            array.tolist(),
            pyarrow.list_(pyarrow.float64())
            if array.ndim == 2
            else pyarrow.int64()
            if name != "event_weight"
            else pyarrow.float64(),
        )
        for name, array in arrays.items()
    }
    pyarrow.parquet.write_table(
        pyarrow.table(table | {"note": pyarrow.array(["x"] * len(arrays["run"]), pyarrow.string())}),
        path,
        row_group_size=70,
    )


FORMS = {
    "rntuple": rntuple,
    "cycles": cycles,
    "two trees": beside_another_tree,
    "parquet": lambda path, arrays: ak.to_parquet(ak.zip(arrays, depth_limit=1), path),
    "nullable parquet": nullable_parquet,
    "lzma": lambda path, arrays: write_tree(path, arrays, compression=uproot.LZMA(1)),
    "lz4": lambda path, arrays: write_tree(path, arrays, compression=uproot.LZ4(1)),
    "doubles": lambda path, arrays: write_tree(path, {name: ak.values_astype(a, float) for name, a in arrays.items()}),
    "letter case": lambda path, arrays: write_tree(path, {name.title(): array for name, array in arrays.items()}),
    "extra": lambda path, arrays: write_tree(path, arrays | {"track_junk": arrays["hit_x"] * np.nan}),
}


@pytest.mark.parametrize("count", [300, 0])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(form, count, jpsi, tmp_path):
    batch, path = changed(jpsi, hit_track=None)[:count], tmp_path / "events.data"
    FORMS[form](path, branches(batch))
    assert_same(gt.read_events(path), batch)
    assert [len(part) for part in gt.iterate_events(path, 200)] == ([200, 100] if count else [0])


def test_batches_are_continuous_over_clusters_and_baskets(tmp_path):
    batch = changed(gt.simulate(2600, seed=1), hit_track=None)
    rntuple(tmp_path / "a.root", branches(batch))
    write_tree(tmp_path / "b_[1].root", branches(batch))
    (tmp_path / "b_[1].root").rename(tmp_path / "b:[1].root")
    for name in ("a.root", "b:[1].root"):
        for part in gt.iterate_events(tmp_path / name, 1100):
            assert_same(part, batch[part.first_entry : part.first_entry + len(part)])
        assert part.first_entry + len(part) == 2600


def test_from_awkward_with_any_layout(jpsi):
    events = jpsi.to_awkward()
    events["comment"] = ["text"] * len(events)
    assert_same(gt.EventBatch.from_awkward(events[5:9]), jpsi[5:9])
    assert_same(gt.EventBatch.from_awkward(events[[3]]), jpsi[3:4])
    assert_same(
        gt.EventBatch.from_awkward(
            {name: array.tolist() for name, array in branches(jpsi[:2]).items() if name != "hit_track"}
        ),
        changed(jpsi[:2], hit_track=None),
    )


def test_several_candidates_are_listed(jpsi, tmp_path):
    path = write_tree(tmp_path / "two.root", branches(jpsi[:3]), "up")
    write_tree(path, branches(jpsi[:5]), "dir/down")
    with pytest.raises(gt.InputError, match="several trees: up, dir/down"):
        gt.read_events(path)
    assert len(gt.read_events(path, tree="dir/down")) == 5
    with pytest.raises(gt.InputError, match="no tree 'upp'"):
        gt.read_events(path, tree="upp")


def test_a_mapping_over_other_branches(jpsi, tmp_path):
    arrays = branches(jpsi)
    arrays |= {
        "pad_x": 2 * arrays.pop("hit_dx"),
        "QOP": arrays["track_charge"] / ak.values_astype(arrays.pop("track_p"), float),
    }
    arrays |= {
        "plane": ak.firsts(arrays.pop("track_z")),
        "evt no": arrays.pop("event"),
        "hit_station": arrays["hit_station"] + 2,
    }
    del arrays["event_weight"]
    (tmp_path / "c.toml").write_text(
        'hit_dx = "pad_x / 2"\ntrack_p = "1 / abs(qop)"\ntrack_z = "plane"\n'
        'event = \'col("evt no")\'\nhit_station = "hit_station - 2"\nevent_weight = 1'
    )
    path = write_tree(tmp_path / "own.root", arrays | {"plane": ak.drop_none(arrays["plane"])})
    assert_same(gt.read_events(path, columns=tmp_path / "c.toml"), changed(jpsi, hit_track=None))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"hit_dx": "hit_dxx / 2"}, "no branch 'hit_dxx'.*Did you mean 'hit_dx'"),
        ({"hit_ddx": "hit_dx"}, "hit_ddx: unknown column. Did you mean 'hit_dx'"),
        ({"track_p": "track_p * hit_x"}, "unequal length"),
        ({"event": "track_p"}, "one number per event"),
        ({"track_p": "track_p +"}, "track_p: cannot read"),
        ({"track_p": "track_p / 1000"}, "track_p .* GeV"),
        ({"track_pt": "track_pt / 1000"}, "track_pt .* GeV"),
        ({"hit_dy": "2 * hit_dy"}, "hit_dy .* full size"),
    ],
)
def test_wrong_mappings_and_conventions(columns, message, jpsi_file):
    with pytest.raises(gt.GputriggerError, match=message):
        gt.read_events(jpsi_file, columns=columns)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("hit_station", 4),
        ("hit_station", 256),
        ("hit_station", 1.5),
        ("hit_region", -1),
        ("track_p", 0),
        ("track_p", 1e39),
        ("hit_dx", -1),
        ("track_tx", np.inf),
        ("hit_z", np.nan),
        ("track_ip", np.nan),
        ("hit_time", 16),
        ("track_charge", 0.5),
    ],
)
def test_impossible_values_name_file_column_and_event(column, value, jpsi, tmp_path):
    offsets = jpsi.offsets[column.partition("_")[0]]
    values = jpsi[column].astype(float)
    values[offsets[123] + 2] = value
    path = write_tree(tmp_path / "bad.root", branches(jpsi) | {column: ak.unflatten(values, np.diff(offsets))})
    with pytest.raises(
        gt.InputError, match=rf"bad\.root: {column} is .* in entry 123 \(event 123\).*--skip-bad-events"
    ):
        gt.run_files(path, tmp_path / "out.root", model="toy", batch_events=50)
    assert [file.name for file in tmp_path.iterdir()] == ["bad.root"]


def test_skipped_events_keep_their_entry_and_leave_the_others_alone(backend, jpsi):
    station, p = jpsi["hit_station"].copy(), jpsi["track_p"].copy()
    station[jpsi.hit_offsets[7]], p[jpsi.track_offsets[20]] = 100, np.nan
    trigger = gt.Trigger("toy", backend=backend, skip_bad_events=True)
    result = trigger.run(changed(jpsi, hit_station=station, track_p=p)).to_awkward()
    assert np.flatnonzero(~result.event_valid).tolist() == [7, 20]
    assert (
        not ak.any(result.track_is_muon_loose[[7, 20]])
        and result.n_tracks.tolist() == np.diff(jpsi.track_offsets).tolist()
    )
    assert_same(result[result.event_valid], trigger.run(jpsi).to_awkward()[result.event_valid])


def test_a_wrong_value_that_nothing_needs_is_no_error(jpsi):
    batch = changed(jpsi, track_fit_chi2_ndof=jpsi["track_p"] * np.nan, hit_time=jpsi["hit_time"] + 50)
    assert gt.Trigger().run(batch)["event_valid"].all()


def test_unreadable_and_incomplete_files(jpsi, jpsi_file, tmp_path):
    arrays, whole = branches(jpsi), jpsi_file.read_bytes()
    (tmp_path / "empty.root").touch()
    (tmp_path / "text.root").write_text("hello")
    (tmp_path / "cut.root").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "cut.parquet").write_bytes(b"PAR1" + whole[:500])
    write_tree(tmp_path / "missing.root", {name.replace("hit_dy", "hit_d_y"): array for name, array in arrays.items()})
    write_tree(tmp_path / "unequal.root", arrays | {"hit_y": arrays["hit_y"][:, 1:]})
    write_tree(tmp_path / "flat.root", arrays | {"track_z": arrays["run"]})
    expected = {
        "absent.root": "No such file",
        "empty.root": "empty",
        "text.root": "neither ROOT nor Parquet",
        "cut.root": "cannot be read",
    }
    expected |= {
        "cut.parquet": "cannot be read",
        "missing.root": "missing column hit_dy.*'hit_d_y'",
        "flat.root": "track_z must hold a list",
    }
    for name, message in (expected | {"unequal.root": "unequal length in entry 0: hit_y"}).items():
        with pytest.raises(gt.InputError, match=f"{name}: .*{message}"):
            gt.read_events(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["lhcb_simulation_ntuple.root", "cms_2012_muons_rntuple.root", "lhcb_2024_protons_sweighted.parquet"]
)
def test_outside_files_with_other_columns_are_told_so(data, name):
    with pytest.raises(gt.InputError, match=r"missing column track_p|several trees"):
        gt.read_events(data / "tables" / name)


def test_arrays_that_do_not_fit_together(jpsi):
    with pytest.raises(gt.InputError, match="hit_x has 3 values"):
        changed(jpsi, hit_x=np.zeros(3))
    for offsets in (
        jpsi.hit_offsets[::-1],
        jpsi.hit_offsets + 1,
        jpsi.hit_offsets.astype(float),
        jpsi.hit_offsets[:-1],
        [],
    ):
        with pytest.raises(gt.InputError, match="hit_offsets"):
            gt.EventBatch(jpsi.columns, jpsi.track_offsets, offsets)
    with pytest.raises(gt.InputError, match="10,001 tracks; the limit is 10,000"):
        one_event(np.ones(10_001), [])
    with pytest.raises(gt.InputError, match="100,001 hits; the limit is 100,000"):
        one_event(1, np.zeros((100_001, 3)))


class Ranges(http.server.SimpleHTTPRequestHandler):
    """Serves single byte ranges, as storage servers do."""

    def do_GET(self):
        data = (self.server.folder / self.path[1:]).read_bytes()
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        part = data[int(first) : int(last or len(data)) + 1]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("name", ["e.root", "e.parquet"])
def test_urls(name, jpsi, tmp_path):
    gt.write_events(jpsi, tmp_path / name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Ranges, directory=tmp_path)) as server:
        server.folder = tmp_path
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            for url in (f"http://127.0.0.1:{server.server_port}/{name}", f"file://{tmp_path / name}"):
                assert_same(gt.read_events(url, extra=["hit_track"]), jpsi)
                assert gt.run_files(url, tmp_path / "out/").counts["events"] == 300
        finally:
            server.shutdown()


def test_a_null_spoils_its_own_event_only(jpsi, tmp_path):
    numbers = ak.mask(np.arange(300, dtype=np.uint64) + np.uint64(2**60), np.arange(300) != 5)
    ak.to_parquet(
        ak.zip(branches(jpsi) | {"event": numbers}, depth_limit=1), tmp_path / "e.parquet", extensionarray=False
    )
    with pytest.raises(gt.InputError, match="event is null in entry 5"):
        gt.Trigger().run(gt.read_events(tmp_path / "e.parquet"))
    result = gt.Trigger(skip_bad_events=True).run(gt.read_events(tmp_path / "e.parquet"))
    assert result["event"][result["event_valid"]].tolist() == ak.drop_none(numbers).tolist()


@pytest.mark.parametrize("form", ["parquet", "rntuple"])
def test_members_of_records_and_odd_names_can_be_mapped(form, jpsi, tmp_path):
    arrays = branches(jpsi)
    arrays |= {"Track": ak.zip({"p": arrays.pop("track_p")}), "x[0]": arrays.pop("track_x")}
    FORMS[form](tmp_path / "e.data", arrays)
    mapping = {"track_p": "Track.p", "track_x": "col('x[0]')"}
    assert_same(gt.read_events(tmp_path / "e.data", columns=mapping, extra=["hit_track"]), jpsi)
