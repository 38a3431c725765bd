"""Blocks and the order of requests, with no network."""

from collections import deque
from itertools import pairwise
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from webmoe.weights.blocks import MAX_BLOCK_BYTES, Blocks
from webmoe.weights.gguf import Span, TensorInfo
from webmoe.weights.schedule import Schedule
from webmoe.weights.types import WEIGHT_TYPES

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@st.composite
def models(draw):
    """Tensors of several experts each, in one part that is cut into two files."""
    tensors, offset = [], 96
    for experts, width in draw(
        st.lists(st.tuples(st.integers(1, 5), st.integers(1, 700_000)), min_size=1, max_size=5)
    ):
        span = Span(0, offset, 4 * experts * width)
        tensors.append(TensorInfo("t", (experts, 1, width), WEIGHT_TYPES["f32"], span))
        offset = span.end
    cut = draw(st.integers(1, offset - 1))
    return tensors, Blocks([[cut, offset - cut]], tensors)


@seeded
@given(models())
def test_an_expert_is_a_whole_number_of_small_blocks(model):
    tensors, blocks = model
    assert all(0 < end - start <= MAX_BLOCK_BYTES for start, end in pairwise(blocks.bounds))
    for tensor in tensors:
        size = tensor.span.size_bytes // tensor.shape[0]
        for offset in range(tensor.span.offset, tensor.span.end, size):
            run = blocks.covering(Span(0, offset, size))
            assert (blocks.bounds[run.start], blocks.bounds[run.stop]) == (offset, offset + size)


@seeded
@given(models(), st.integers(0, 999))
def test_each_planned_block_arrives_once_however_requests_are_cut_short(model, seed):
    tensors, blocks = model
    random = Random(seed)
    planned = [blocks.covering(tensor.span) for tensor in random.sample(tensors, len(tensors))]
    held = bytes(random.random() < 0.3 for _ in range(len(blocks)))
    schedule = Schedule(blocks, held)
    schedule.plan([[run] for run in planned])
    arrived, requests = [], []
    while not schedule.complete:
        limit = random.choice([1, 3 * MAX_BLOCK_BYTES])
        if random.random() < 0.3:
            run = schedule.claim_needed(deque([random.choice(planned)]), limit)
        else:
            run = schedule.claim_planned(limit, dense_only=False)
        if run:
            assert blocks.file_of(run[0]) == blocks.file_of(run[-1])
            assert len(run) == 1 or blocks.size_bytes(run) <= limit
            requests.append(run)
        if requests and random.random() < 0.6:
            run = requests.pop(random.randrange(len(requests)))
            for block in run[: random.randint(0, len(run))]:
                arrived.append(block)
                schedule.add(block)
            schedule.release(run)
    assert sorted(arrived) == sorted(block for run in planned for block in run if not held[block])


@seeded
@given(models())
def test_the_plan_is_followed_in_order_and_can_stop_after_the_dense_weights(model):
    tensors, blocks = model
    planned = [blocks.covering(tensor.span) for tensor in reversed(tensors)]
    schedule = Schedule(blocks, bytes(len(blocks)))
    schedule.plan([[run] for run in planned])

    def claim_all(dense_only):
        runs = iter(lambda: schedule.claim_planned(2**21, dense_only=dense_only), None)
        return [block for run in runs for block in run]

    assert claim_all(True) == list(planned[0])
    assert claim_all(False) == [block for run in planned[1:] for block in run]
