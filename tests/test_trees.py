"""The tree kernels against the reference, on every shape and layout."""

import sys
from dataclasses import replace
from pathlib import Path
from subprocess import run

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gputrigger as gt
from gputrigger.bench.inputs import random_rows, random_trees
from gputrigger.models.oblivious import ObliviousTrees


def mixed_model(seed, depths, n_features, n_outputs, n_borders=600):
    rng, depths = np.random.default_rng(seed), np.array(depths, int)
    borders = rng.choice(rng.standard_normal(n_borders, np.float32), depths.sum())
    leaves, bias = rng.normal(0, 0.1, ((1 << depths).sum(), n_outputs)), rng.normal(size=n_outputs)
    features, nan_is_high = rng.integers(n_features, size=depths.sum()), rng.random(n_features) < 0.5
    return gt.Model(ObliviousTrees(depths, features, borders, nan_is_high, leaves, np.array(1.5), bias))


def hard_rows(model, n_rows, seed=0):
    """Borders, their two neighbours, infinities and NaN."""
    borders = model.trees.borders
    values = [
        borders,
        np.nextafter(borders, np.inf),
        np.nextafter(borders, -np.inf),
        [np.nan, np.inf, -np.inf] * (1 + len(borders) // 20),
    ]
    return np.random.default_rng(seed).choice(np.concatenate(values), (n_rows, model.n_features)).astype(np.float32)


def assert_like_the_reference(model, x, backend):
    np.testing.assert_allclose(
        model.predict(x, backend), model.predict(x, "reference"), atol=2e-5, rtol=1e-5, strict=False
    )


@given(
    seed=st.integers(0, 2**32),
    depths=st.lists(st.sampled_from([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12]), max_size=40),
    n_features=st.sampled_from([1, 3, 150]),
    n_outputs=st.sampled_from([1, 1, 2, 9]),
    n_rows=st.sampled_from([0, 1, 63, 257, 1030]),
)
def test_any_shape(compiled, seed, depths, n_features, n_outputs, n_rows):
    model = mixed_model(seed, depths, n_features, n_outputs)
    x = hard_rows(model, n_rows)
    assert model.predict(x, compiled).shape == ((n_rows,) if n_outputs == 1 else (n_rows, n_outputs))
    assert_like_the_reference(model, x, compiled)


@pytest.mark.parametrize("n_borders", [1, 2, 5, 12, 25, 50, 127, 128, 255, 256, 700])
def test_every_border_of_a_feature_is_told_from_its_neighbours(compiled, n_borders):
    trees = mixed_model(0, [1] * n_borders, 1, 1).trees
    model = gt.Model(
        replace(trees, borders=np.arange(n_borders), leaves=np.tile([[0], [1]], (n_borders, 1)), scale=1, bias=[0])
    )
    x = np.arange(-1, n_borders + 1, 0.5)
    np.testing.assert_array_equal(model.predict(x[:, None], compiled), np.ceil(x).clip(0, n_borders))


def test_the_deepest_trees_and_many_columns(compiled):
    for model in (mixed_model(1, [16, 3, 13], 20, 2), mixed_model(2, [6] * 300, 400, 1)):
        assert_like_the_reference(model, hard_rows(model, 1500), compiled)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "float64": lambda x: x.astype(np.float64) * (1 + 1e-9),
    "big-endian": lambda x: x.astype(">f4"),
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    "list": np.ndarray.tolist,
    "masked": lambda x: np.ma.masked_array(np.nan_to_num(x, posinf=np.inf, neginf=-np.inf), np.isnan(x)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_bits(backend, layout):
    model = mixed_model(3, [6] * 30, 7, 1)
    x = hard_rows(model, 300)
    np.testing.assert_array_equal(model.predict(LAYOUTS[layout](x), backend), model.predict(x, backend))


@pytest.mark.parametrize("n_outputs", [1, 5])
def test_bits_do_not_depend_on_the_rows_around_or_on_threads(compiled, n_outputs):
    model, x = random_trees(300, 6, 10, n_outputs), random_rows(1_100_000, 10)
    whole = model.predict(x, compiled, threads=1)
    np.testing.assert_array_equal(model.predict(x, compiled, threads=3), whole)
    for rows in (slice(5, 6), slice(300, 303), slice(1000, 1700)):
        np.testing.assert_array_equal(model.predict(x[rows], compiled), whole[rows])


def test_columns_are_matched_by_name():
    model = replace(mixed_model(4, [4] * 9, 3, 1), feature_names=("a", "b", "c"))
    x = hard_rows(model, 50)
    table = {"c": x[:, 2], "extra": x[:, 0], "a": x[:, 0], "b": x[:, 1]}
    np.testing.assert_array_equal(model.predict(table), model.predict(x))
    with pytest.raises(gt.InputError, match="no column 'b'"):
        model.predict({"a": x[:, 0], "c": x[:, 2]})
    with pytest.raises(gt.InputError, match=r"\(rows, 3\)"):
        model.predict(x[:, :2])


def test_the_portable_path_passes_the_same_tests(monkeypatch):
    from gputrigger.kernels.cpu.trees import WIDE

    if not WIDE:
        pytest.skip("this process runs the portable path already")
    monkeypatch.setenv("NUMBA_CPU_NAME", "haswell")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "+avx2,+fma")
    files = [Path(__file__).with_name(f"test_{name}.py") for name in ("trees", "identification", "pairs")]
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        "-qrs",
        "-p",
        "no:cacheprovider",
        "-k",
        "(cpu and not layouts) or portable",
        *files,
    ]
    done = run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "runs the portable path already" in done.stdout, done.stdout
