"""The speed goals on an H100."""

from itertools import islice

from gputrigger.bench import chain, fastsim, trees


def test_the_chain_keeps_up_with_the_lhc(gpu_timer):
    rates = {row.contender: row.rate for row in chain.gpu_chain(gpu_timer, 1) if row.section == "gpu chain"}
    assert rates["whole chain"] >= 30e6


def test_the_chain_from_host_memory_against_a_plain_copy(gpu_timer):
    assert all(row.ratio >= 0.7 for row in chain.gpu_transfer(gpu_timer, 1))


def test_trees(gpu_timer):
    rows = list(trees.gpu_trees(gpu_timer, 1))
    nvforest, block_per_row, ours, _ = (row.rate for row in rows if row.work == rows[0].work)
    assert nvforest, rows[0].status
    assert ours >= max(3 * nvforest, 3 * block_per_row, 5e11)


def test_the_thesis_generator(gpu_timer):
    pytorch, _, _, ours = islice(fastsim.gpu_fastsim(gpu_timer, 1), 4)
    assert pytorch.rate, pytorch.status
    assert ours.rate >= max(2 * pytorch.rate, 150e6)
