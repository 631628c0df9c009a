"""The speed goals on the CPU: `pytest benchmarks`, on a quiet machine with AVX-512."""

from functools import partial

import pytest

import gputrigger as gt
from gputrigger.backends import usable_cores
from gputrigger.bench import chain, fastsim, files, trees
from gputrigger.bench.direct import direct_baseline
from gputrigger.bench.inputs import random_rows, random_trees
from gputrigger.bench.timing import Contender, Timer


def whole_chain(threads=1, **options):
    batch = chain.repeated(chain.sample(chain.CPU_EVENTS), chain.CPU_EVENTS)
    trigger = gt.Trigger("toy", backend="cpu", threads=threads, **options)
    return Contender(lambda: partial(trigger.run, batch), len(batch), chain.chain_checker(batch))


def test_the_chain_against_the_direct_baseline(ratio):
    few = chain.sample(chain.CPU_EVENTS)[:1000]
    assert ratio(whole_chain(), Contender(partial(direct_baseline, few), len(few), chain.chain_checker(few))) >= 15


def test_the_menu_keeps_most_of_the_speed(ratio):
    assert ratio(whole_chain(), whole_chain(menu=None)) >= 0.8


@pytest.mark.skipif(usable_cores() < 2, reason="one core")
def test_two_threads(ratio):
    assert ratio(whole_chain(threads=2), whole_chain()) >= 1.8


@pytest.mark.parametrize(
    ("depth", "n_features", "n_outputs", "n_rows", "order", "goal"),
    [
        *((depth, 20, 1, 200_000, "F", goal) for depth, goal in ((4, 5), (6, 5), (7, 2.5), (8, 2.5))),
        *((depth, 20, 1, 200_000, "C", goal) for depth, goal in ((6, 3.5), (8, 1.75))),
        *(
            (*shape, "C", 1)
            for shape in ((4, 5, 1, 1), (6, 20, 1, 1), (10, 20, 1, 30), (12, 200, 1, 20_000), (8, 20, 7, 1000))
        ),
    ],
)
def test_trees_against_catboost(ratio, depth, n_features, n_outputs, n_rows, order, goal):
    model, x = random_trees(1000, depth, n_features, n_outputs), random_rows(n_rows, n_features, order)
    check = trees.checker(model, x)
    ours = Contender(lambda: partial(model.predict, x, "cpu", 1), n_rows, check)
    assert ratio(ours, Contender(partial(trees.catboost_run, model, x), n_rows, check)) >= goal


def test_files():
    rows = {row.contender: row for row in files.files(Timer(), 1)}
    as_typed = f"gputrigger run, {usable_cores()} thread{'s' * (usable_cores() > 1)}"
    assert rows[as_typed].ratio >= 1 / 1.5
    assert rows["gputrigger run, again"].seconds < 2.5


@pytest.mark.parametrize("n_rows", [1, 100, 200_000])
def test_the_thesis_generator_against_onnxruntime(ratio, n_rows):
    work = fastsim.Work(fastsim.THESIS, n_rows)
    assert ratio(work.ours(work.x, backend="cpu", threads=1), work.peer(fastsim.onnxruntime_run)) >= 1
