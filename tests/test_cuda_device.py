"""What only a real GPU shows: CuPy arrays, streams, pinned memory and overlapping copies."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import assert_same, changed, cli, read

import gputrigger as gt
from gputrigger.arrays import on_device
from gputrigger.backends import cuda_runtime, has_gpu
from gputrigger.bench.inputs import random_rows, random_trees

if not has_gpu():
    pytest.skip("no GPU", allow_module_level=True)
import cupy


@pytest.fixture(scope="module")
def trigger():
    menu = gt.Menu.default().with_line(
        "Some", event="n_hits < 300 and event % 2 == 0", pair="mu1.p > mu2.p", prescale=0.5
    )
    return gt.Trigger("toy", backend="cuda", menu=menu)


def test_a_batch_from_cupy_arrays_stays_on_the_device(jpsi, trigger):
    columns = {
        name: cupy.asarray(values, "f8" if name == "hit_station" else None) for name, values in jpsi.columns.items()
    }
    batch = gt.EventBatch(columns, cupy.asarray(jpsi.track_offsets), jpsi.hit_offsets)
    result = trigger.run(batch)
    assert all(map(on_device, result.values()))
    assert_same(result, trigger.run(jpsi))
    assert_same(trigger.run(batch[7:90]), trigger.run(jpsi[7:90]))
    assert_same(gt.Trigger(backend="cpu").run(batch), gt.Trigger(backend="cpu").run(jpsi))
    assert gt.validate(batch, trigger).passed


def test_bad_values_on_the_device(jpsi):
    x = jpsi["hit_x"].copy()
    x[jpsi.hit_offsets[4]] = np.nan
    columns = {name: cupy.asarray(values) for name, values in (jpsi.columns | {"hit_x": x}).items()}
    with pytest.raises(gt.InputError, match="hit_x is nan in entry 4"):
        gt.EventBatch(columns, jpsi.track_offsets, jpsi.hit_offsets)
    result = gt.Trigger(backend="cuda", skip_bad_events=True).run(changed(jpsi, hit_x=x).to_device()).to_host()
    assert np.flatnonzero(~result["event_valid"]).tolist() == [4] and result["n_muons"][4] == 0


def test_overlapped_copies_and_other_streams_give_the_same_bits(trigger, monkeypatch):
    batch = gt.simulate(20_000, seed=5)
    whole = trigger.run(batch.to_device()).to_awkward()
    monkeypatch.setattr("gputrigger.backends.cuda.HOST_PIECE", 1_200_000)
    monkeypatch.setattr("gputrigger.backends.cuda.DEVICE_PIECE", 1_200_000)

    def on_own_stream(events):
        with cupy.cuda.Stream(non_blocking=True):
            return trigger.run(events).to_awkward()

    with ThreadPoolExecutor(3) as pool:
        for result in [trigger.run(batch), *pool.map(on_own_stream, [batch, batch.pinned(), batch.to_device()])]:
            assert_same(result, whole)


def test_a_batch_larger_than_the_free_memory_is_split(trigger):
    batch, pool = gt.simulate(60_000, seed=6), cupy.get_default_memory_pool()
    whole = trigger.run(batch)
    pool.free_all_blocks()
    ballast = cupy.empty(cupy.cuda.runtime.memGetInfo()[0] - batch.nbytes // 2, np.uint8)
    try:
        assert_same(trigger.run(batch), whole)
    finally:
        del ballast
        pool.free_all_blocks()


def test_predict_takes_and_returns_cupy():
    model, x = random_trees(100, 6, 8), random_rows(3000, 16)
    expected = model.predict(x[:, ::2], "cuda")
    for device_x in (cupy.asarray(x)[:, ::2], cupy.ascontiguousarray(cupy.asarray(x[:, ::2]), "f8")):
        scores = model.predict(device_x)
        assert on_device(scores) and on_device(model.predict(device_x, "cpu"))
        np.testing.assert_array_equal(scores.get(), expected)


def test_a_host_array_is_refused_at_a_launch():
    with pytest.raises(TypeError, match="host array"):
        cuda_runtime().launch(print, 1, 1, np.zeros(3))


def test_the_command_takes_the_gpu(jpsi, jpsi_file, tmp_path):
    assert "Back end: cuda" in cli("run", jpsi_file, "-o", tmp_path / "out.root", "--model", "toy")
    assert_same(read(tmp_path / "out.root"), gt.Trigger("toy", backend="cuda").run(jpsi))
