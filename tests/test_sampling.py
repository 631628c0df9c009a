"""Sampling from generators: random numbers, back ends, species, chains and files."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gputrigger as gt
from gputrigger.backends import choose_backend
from gputrigger.backends.base import Stream
from gputrigger.bench.inputs import random_generator, random_rows, random_sampler
from gputrigger.models.generator import Species
from gputrigger.models.network import Layer, Network
from gputrigger.models.sampler import Curves, Sampler
from gputrigger.reference.networks import latent_values, philox

SMALL = random_generator(2, 5, [16, 16], 2)


def rows(n, columns=2):
    return {f"x{i}": values for i, values in enumerate(random_rows(n, columns).T)}


def linear(inputs, target, *weights, by=None):
    """Each member's target is its weights times the inputs and one normal value."""

    def species(members):
        ends = [Curves(*[np.tile([-1024, 0, 1024], (n, 1))] * 2) for n in (len(inputs), 1)]
        networks = [Network(np.zeros(len(own)), np.ones(len(own)), [Layer([own], [0])]) for own in members]
        samplers = tuple(Sampler(ends[0], network, ends[1]) for network in networks)
        return Species(samplers, None, np.tile(np.float32([[-2], [2]]), len(inputs)))

    groups = weights[0] if by else {None: weights}
    return gt.Generator(
        tuple(inputs), (target,), {label: species(own) for label, own in groups.items()}, by, source=target
    )


def test_philox_gives_the_published_answers():
    """Those of Random123, the authors' library."""
    counter, key = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], (0xA4093822, 0x299F31D0)
    assert philox(np.array(counter)[:, None], key)[:, 0].tolist() == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]
    assert philox(np.zeros((4, 1)), (0, 0))[:, 0].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_latent_values_are_normal_and_independent():
    streams = [Stream(0, 0, 0, 0), Stream(1, 0, 0, 0), Stream(2**32, 0, 0, 0), Stream(0, 1, 0, 0), Stream(0, 0, 1, 0)]
    streams += [Stream(0, 0, 0, 1), Stream(0, 0, 0, 2**32)]
    values = np.hstack([latent_values(stream, np.arange(20_000), 6) for stream in streams])
    assert stats.kstest(values[:, :30].ravel(), "norm").pvalue > 0.01
    for powers in (values, values**2):
        assert abs(np.corrcoef(powers.T) - np.eye(42)).max() < 4.5 / np.sqrt(20_000)


@pytest.mark.parametrize(("n_latent", "hidden"), [(64, [128] * 10), (1, [7]), (6, [33, 9])])
def test_like_pytorch_with_the_same_random_numbers(backend, n_latent, hidden):
    torch = pytest.importorskip("torch")
    from gputrigger.arrays import to_host
    from gputrigger.training.torch_sampler import TorchSampler

    sampler, stream = random_sampler(3, n_latent, hidden, 5), Stream(2**63 + 9, 7, 2**24 - 1, 2**32 - 500)
    x, chosen = 3 * random_rows(1001, 3).T, choose_backend(backend)
    out = chosen.asarray(np.empty((5, 1001), np.float32))
    chosen.sampler(sampler)(chosen.asarray(x), None, stream, out)
    latent = torch.tensor(latent_values(stream, np.arange(1001), n_latent), dtype=torch.float32)
    np.testing.assert_allclose(to_host(out), TorchSampler(sampler)(torch.tensor(x), latent), atol=3e-5)


def test_curves_with_jumps_and_flat_parts(backend):
    curves = Curves([[0, 0, 1, 1, 2, 3, 3]], [[1, 2, 3, 5, 5, 6, 8]])
    plain = linear(["x0"], "y", [1, 0]).species[None]
    generator = gt.Generator(
        ("x0",), ("y",), {None: plain._replace(members=(replace(plain.members[0], inputs=curves),))}
    )
    drawn = generator.sample({"x0": np.array([-1e30, 0, 0.5, 1, 1.5, 2.5, 3, 1e30])}, backend=backend)
    np.testing.assert_array_equal(drawn["y"], [1, 2, 2.5, 5, 5, 5.5, 8, 8])


@given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 2**64 - 1))
def test_a_row_does_not_depend_on_its_batch(compiled, start, size, seed):
    table = rows(400)
    whole = SMALL.sample(table, seed, backend=compiled)
    part = {name: values[start : start + size] for name, values in table.items()}
    for name, values in SMALL.sample(part, seed, backend=compiled, first_row=start).items():
        np.testing.assert_array_equal(values, whole[name][start : start + size])


def test_threads_keep_the_bits_and_seeds_and_draws_do_not():
    table = rows(30_001)
    one = SMALL.sample(table, backend="cpu", threads=1)["y0"]
    np.testing.assert_array_equal(SMALL.sample(table, backend="cpu", threads=3)["y0"], one)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(SMALL)).sample(table, backend="cpu")["y0"], one)
    assert all(np.mean(SMALL.sample(table, **other)["y0"] == one) < 0.01 for other in ({"seed": 1}, {"draw": 1}))


@pytest.mark.parametrize("labels", [(211, -321), ("pion", "kaon"), (0.5, 1)])
def test_each_species_has_its_generator_and_range(labels, backend):
    generator = linear(["x0"], "y", {labels[0]: [[2, 1]], labels[1]: [[-3, 1]]}, by="kind")
    table = rows(500) | {"kind": np.array(labels)[np.arange(500) % 3 % 2]}
    drawn, noise = (own.sample(table, backend=backend) for own in (generator, linear(["x0"], "y", [0, 1])))
    np.testing.assert_allclose(
        drawn["y"] - noise["y"], np.where(table["kind"] == labels[0], 2, -3) * table["x0"], atol=1e-3
    )
    np.testing.assert_array_equal(drawn["fastsim_outside"], abs(table["x0"]) > 2)
    for strange in (np.full(500, 7), np.full(500, "muon")):
        with pytest.raises(gt.InputError, match="in row 1, but there are generators only for"):
            generator.sample(table | {"kind": strange})


def test_a_chain_in_any_order_reads_generated_values_and_has_independent_noise(backend):
    rich, muon = linear(["x0"], "rich", [1, 1], [2, 1]), linear(["x0"], "muon", [0, 1])
    combined = linear(["rich", "2 * muon"], "pid", [1, 1, 0], [-1, 1, 0])
    table = rows(3000) | {"rich": np.zeros(3000)}
    drawn = gt.sample(table, [combined, muon, rich], 5, backend=backend, members=True)
    np.testing.assert_array_equal(drawn["rich"], rich.sample(table, 5, backend=backend)["rich"])
    np.testing.assert_array_equal(drawn["pid"], drawn["pid_member0"])
    np.testing.assert_allclose(drawn["pid"], drawn["rich"] + 2 * drawn["muon"], atol=1e-3)
    np.testing.assert_allclose(drawn["pid_member1"], 2 * drawn["muon"] - drawn["rich"] - table["x0"], atol=1e-3)
    assert abs(np.corrcoef(drawn["rich"] - table["x0"], drawn["muon"])[0, 1]) < 0.06
    outside = abs(np.array([table["x0"], drawn["rich"], 2 * drawn["muon"]])).max(axis=0) > 2
    np.testing.assert_array_equal(drawn["fastsim_outside"], outside)


@pytest.mark.parametrize(
    ("table", "models", "options", "words"),
    [
        (rows(3), [SMALL, SMALL], {}, "both generate y0"),
        (rows(3), [linear(["b"], "a", [1, 1]), linear(["a"], "b", [1, 1])], {}, "its own targets"),
        (rows(3), [], {}, "at least one"),
        (rows(3), SMALL, {"members": True}, "no members"),
        (
            rows(3),
            [linear(["x0"], "a", *[[1, 1]] * 2), linear(["a"], "b", *[[1, 1]] * 3)],
            {"members": True},
            "one size",
        ),
        (rows(3), SMALL, {"seed": -1}, "seed"),
        (rows(3), SMALL, {"backend": "cpu", "tensor_cores": True}, "need the cuda"),
        (rows(3, 1), SMALL, {}, "no column 'x1'"),
        (rows(3) | {"x1": np.zeros(2)}, SMALL, {}, "one length"),
        (rows(3) | {"x1": np.array([0, np.nan, 1])}, SMALL, {}, "x1 is missing or not finite in row 2"),
        (rows(3), "toy", {}, "no generator"),
    ],
)
def test_mistakes(table, models, options, words):
    with pytest.raises(gt.GputriggerError, match=words):
        gt.sample(table, models, **options)


def test_float16_is_near_float32():
    exact, rounded = (SMALL.sample(rows(2000), backend="reference", tensor_cores=half)["y0"] for half in (False, True))
    assert 1e-5 < abs(exact - rounded).max() < 1e-2


@pytest.mark.parametrize("n_rows", [0, 2500])
@pytest.mark.parametrize("ending", ["root", "parquet"])
def test_a_file_in_pieces_is_like_the_whole(ending, n_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("gputrigger.io.tables.CHUNK_VALUES", 1)
    table = rows(n_rows) | {"y1": np.zeros(n_rows), "kept": np.arange(n_rows)}
    gt.write_table(table, tmp_path / f"in.{ending}")
    done, expected = (
        gt.sample_table(tmp_path / f"in.{ending}", SMALL, tmp_path / f"out.{ending}", 3),
        SMALL.sample(table, 3),
    )
    assert done == (n_rows, 0, ["y0", "y1", "fastsim_outside"])
    np.testing.assert_equal(gt.read_table(tmp_path / f"out.{ending}"), table | expected)


def test_the_command_needs_no_pytorch_and_protects_its_inputs(tmp_path):
    gt.write_table(table := rows(50) | {"x0": np.arange(50.0)}, source := tmp_path / "in.csv")
    SMALL.save(model := tmp_path / "model.parquet")
    without = "import sys; sys.modules['torch'] = None; from gputrigger.cli import main; main()"
    words = [sys.executable, "-P", "-c", without, "fastsim", source, "--model", model, "--seed", "4", "-o"]
    assert "43 of them lie outside" in subprocess.check_output([*words, tmp_path / "out.csv"], text=True)
    np.testing.assert_allclose(gt.read_table(tmp_path / "out.csv")["y1"], SMALL.sample(table, 4)["y1"], atol=1e-6)
    for output in (source, model):
        with pytest.raises(gt.OutputError, match="would replace"):
            gt.sample_table(source, model, output)
    assert SMALL.digest in cli("model", "info", model)


def test_files_of_the_wrong_kind_or_damaged(tmp_path):
    SMALL.save(path := tmp_path / "generator.gtm")
    gt.load_model("toy").save(tmp_path / "trees.gtm")
    with pytest.raises(gt.ModelError, match="it is a generator, for `fastsim`"):
        gt.Trigger(path)
    with pytest.raises(gt.ModelError, match="it is a tree model"):
        gt.load_generator(tmp_path / "trees.gtm")
    arrays = dict(np.load(path))
    for name in arrays:
        for changed in (
            {key: own for key, own in arrays.items() if key != name},
            arrays | {name: arrays[name][..., :-1]},
        ):
            np.savez(tmp_path / "damaged.npz", **changed)
            with pytest.raises(gt.ModelError, match="cannot load"):
                gt.load_generator(tmp_path / "damaged.npz")


def test_a_second_pass_keeps_the_flag_and_blanks_stale_widths(tmp_path):
    table = {"a": np.zeros(3), "y_syst": np.ones(3), "fastsim_outside": np.array([True, False, False])}
    gt.sample_table(table, linear(["a"], "y", [1, 1]), tmp_path / "out.root")
    out = gt.read_table(tmp_path / "out.root")
    assert out["fastsim_outside"].tolist() == [True, False, False] and np.isnan(out["y_syst"]).all()
