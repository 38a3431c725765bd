"""The policies that need no device: eviction, waves, and how far to run ahead."""

from collections import Counter, OrderedDict
from pathlib import Path
from random import Random

import pytest

from webmoe.decode.pace import Pace
from webmoe.experts.slots import SlotTable

EXPERTS, USED = 32, 8
LINES = Path(__file__).with_name("granite_routing.txt").read_text().splitlines()[2:]
TOKENS = [[[int(digit, EXPERTS) for digit in word] for word in line.split()] for line in LINES]
LAYERS = list(zip(*TOKENS, strict=True))


def serve(table, experts):
    absent = table.absent(experts)
    for expert, slot in zip(absent, table.vacate(len(absent), experts), strict=True):
        table.place(expert, slot, demanded=True)
    assert len(set(table.slot_of.values())) == len(table.slot_of)
    assert set(table.slot_of.values()) <= set(range(table.slots))
    assert not table.absent(experts)
    return absent


def least_recently_used_hits(choices, slots):
    held, hits = OrderedDict(), 0
    for chosen in choices:
        hits += sum(expert in held for expert in chosen)
        for expert in chosen:
            held[expert] = held.pop(expert, None)
        while len(held) > slots:
            held.popitem(last=False)
    return hits


@pytest.mark.parametrize(("slots", "measured"), [(8, 0.47), (16, 0.77), (24, 0.93)])
def test_real_routing_hits_as_often_as_measured_and_no_less_than_lru(slots, measured):
    hits = 0
    for choices in LAYERS:
        table, loads = SlotTable(EXPERTS, slots), 0
        for chosen in choices:
            loads += len(serve(table, chosen))
            table.record(chosen)
        assert table.misses == loads == table.evictions + slots
        hits += table.hits
    assert hits / (len(TOKENS) * len(LAYERS) * USED) == pytest.approx(measured, abs=0.04)
    assert hits >= sum(least_recently_used_hits(choices, slots) for choices in LAYERS)


@pytest.mark.parametrize("slots", range(USED, EXPERTS + 1, 3))
def test_waves_compute_each_expert_once_and_load_none_twice(slots):
    table, random = SlotTable(EXPERTS, slots), Random(slots)
    for _ in range(20):
        chunk = random.sample(LAYERS[2], random.choice([1, 3, 64]))
        counts = Counter(expert for chosen in chunk for expert in chosen)
        absent, computed, loaded = table.absent(counts), [], []
        for wave in table.waves(counts, USED):
            loaded += serve(table, wave)
            computed += wave
        assert sorted(computed) == sorted(counts) and sorted(loaded) == sorted(absent)
        table.record_chunk(counts, len(chunk))


def test_a_new_favourite_overtakes_an_old_one_however_long_the_session():
    table = SlotTable(4, 2)
    for _ in range(50_000):
        table.record([1])
    table.record_chunk(Counter({2: 100_000}), 100_000)
    assert table.hottest()[:2] == [2, 1]
    for _ in range(100):
        table.record([3])
    assert table.hottest()[:2] == [3, 2]


def paced(round_trip_seconds, layer_seconds, layers_per_fault):
    pace = Pace(24)
    pace.saw_trial(4, round_trip_seconds + 4 * layer_seconds, round_trip_seconds)
    for _ in range(300):
        pace.saw_progress(layers_per_fault, faulted=True)
    return pace


def test_passes_are_long_where_round_trips_are_dear_and_misses_rare():
    slow_gpu, fast_gpu, seldom = paced(1e-3, 1e-2, 3), paced(1e-3, 5e-5, 3), paced(1e-3, 5e-5, 500)
    assert 1 == slow_gpu.pass_layers() < fast_gpu.pass_layers() <= 24 < seldom.pass_layers()


def test_the_next_token_follows_a_promising_pass_only_where_a_wasted_pass_is_cheap():
    fast_gpu, slower_gpu = paced(3e-4, 3e-5, 9), paced(3e-4, 2e-4, 30)
    assert fast_gpu.pass_layers() == slower_gpu.pass_layers() == 24
    assert (fast_gpu.pass_layers(promising=True), slower_gpu.pass_layers(promising=True)) == (
        48,
        24,
    )


@pytest.mark.parametrize("tokens_per_second", [5, 100, 5000])
def test_a_layer_of_a_chunk_takes_well_under_the_two_seconds_that_windows_allows(tokens_per_second):
    pace = Pace(24)
    for _ in range(2):
        tokens = pace.chunk_tokens()
        assert tokens / tokens_per_second / 24 < 1
        pace.saw_chunk(tokens, tokens / tokens_per_second)
