"""The speed goals on an H100."""

from gputrigger.bench import chain, trees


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
