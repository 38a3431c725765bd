"""Hosts that drop, stall, throttle, redirect, change their files, or send something else."""

import time
from email.utils import formatdate

import pytest

from faulty_server import Fault, Link
from gguf_samples import expert
from store_fixtures import assert_whole, refused

BLOCK_BYTES = 2**20
STUB_STEP_BYTES = 2**17
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.mark.parametrize(
    "fault",
    [Fault(status=500), Fault(status=503), Fault(status=429), Fault(drop_after=900)],
    ids=["500", "503", "429", "drop"],
)
def test_setbacks_are_retried_in_the_header_and_in_the_weights(tab, away, sample, fault):
    away.faults += [fault, fault, None, fault, fault]
    assert_whole(tab.load(away.put("model.gguf", sample().content)), sample())
    assert not away.faults


@pytest.mark.parametrize("how", ["drop_after", "stall_after"])
def test_a_broken_answer_continues_after_its_last_whole_block(tab, home, sample, how):
    model = sample()
    store = tab.load(home.put("model.gguf", model.content), patience={"stall_seconds": 1})
    store.digests(model.dense)
    home.log.clear()
    expert_bytes, tensor = 40 * 40 * 4, ["blk.0.ffn_up_exps.weight"]
    home.faults.append(Fault(**{how: 3 * expert_bytes + 10}))
    assert store.digests(tensor) == model.digests(tensor)
    broken, retried = home.log
    assert retried.start == broken.start + 3 * expert_bytes


def test_waits_grow_and_then_the_failure_is_reported(tab, home, sample):
    model = sample()
    store = tab.load(home.put("model.gguf", model.content), patience={"first_wait_seconds": 0.1})
    store.digests(model.dense)
    home.log.clear()
    home.always = Fault(status=502)
    with refused("network-failed", "answered 502"):
        store.digests(expert(0, 0)[:1])
    assert len(home.log) == 4
    assert home.log[3].at - home.log[2].at >= 0.4
    home.always = None
    assert_whole(store, model)


def test_a_failed_background_download_says_why_and_can_be_resumed(tab, away, sample):
    store = tab.load(away.put("model.gguf", sample().content))
    store.digests(sample().dense)
    away.always = Fault(status=500)
    store.start_download()
    failed = store.until_loaded()
    assert "answered 500" in failed["error"] and failed["errorCode"] == "network-failed"
    assert store.progress()[-1]["state"] == "failed"
    away.always = None
    store.start_download()
    assert store.until_loaded()["state"] == "complete"


@pytest.mark.parametrize("form", [lambda: "1", lambda: formatdate(time.time() + 2.5, usegmt=True)])
def test_retry_after_is_honoured(tab, away, sample, form):
    away.faults.append(Fault(status=429, headers={"Retry-After": form()}))
    store = tab.open(away.put("model.gguf", sample().content))
    assert away.log[1].at - away.log[0].at >= 1
    assert "answered 429" in store.progress()[0]["message"]


def test_a_very_long_retry_after_is_reported_at_once(tab, away):
    away.always = Fault(status=429, headers={"Retry-After": "3600"})
    with refused("rate-limited", "60 minutes"):
        tab.open(away.put("model.gguf", b""))


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("origin", ["home", "away"])
def test_a_host_that_ignores_range_sends_the_file_once(tab, sample, origin, chunked, request):
    model, host = sample(width=200), request.getfixturevalue(origin)
    host.always, host.chunked = Fault(ignore_range=True), chunked
    store = tab.load(host.put("model.gguf", model.content), fetch="on-demand")
    assert not store.facts["onDemand"]
    assert_whole(store, model)
    assert len(host.log) == 1


def test_a_stream_that_breaks_starts_again(tab, home, sample):
    model = sample(tensors_per_file=5)
    home.always = Fault(ignore_range=True)
    urls = [home.put(*file) for file in model.files.items()]
    store = tab.open(urls[0])
    home.faults.append(Fault(ignore_range=True, drop_after=80_000))
    store.prepare()
    assert_whole(store, model)


def test_one_whole_answer_among_ranged_ones_is_read_from_the_right_place(tab, home, sample):
    store = tab.load(home.put("model.gguf", sample().content))
    store.digests(sample().dense)
    home.faults.append(Fault(ignore_range=True))
    assert store.digests(expert(1, 1)) == sample().digests(expert(1, 1))


@pytest.mark.parametrize("origin", ["home", "away"])
def test_a_host_like_github_pages_gives_the_true_size(tab, sample, origin, request):
    host = request.getfixturevalue(origin)
    host.gzips, host.exposes_headers = True, False
    store = tab.load(host.put("model.gguf", sample().content))
    assert store.facts["sizeBytes"] == len(sample().content)
    assert_whole(store, sample())
    assert {served.method for served in host.log} == {"GET"}


@pytest.mark.parametrize("refusal_has_cors", [True, False])
def test_a_signed_redirect_is_reused_until_it_expires(tab, home, away, sample, refusal_has_cors):
    model = sample()
    home.redirect_to, away.signature = away, "first"
    away.put("model.gguf", model.content)
    store = tab.load(f"{home.url}m/model.gguf", fetch="on-demand")
    store.digests([*model.dense, *expert(0, 0)])
    assert len(home.log) == 1
    away.signature, away.cors_on_errors = "second", refusal_has_cors
    assert_whole(store, model)
    assert len(home.log) == 2


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"<!DOCTYPE html><title>Sign in</title>", "not-gguf", "web page"),
        (LFS_POINTER, "not-gguf", "LFS pointer"),
        (b"", "not-gguf", "empty"),
        (b"GGUF\3\0\0\0" + b"\xff" * 16, "bad-gguf", "claims"),
    ],
)
@pytest.mark.parametrize("ignore_range", [False, True])
def test_what_is_not_a_model_is_refused(tab, away, content, code, words, ignore_range):
    away.always = Fault(ignore_range=ignore_range)
    with refused(code, words):
        tab.open(away.put("model.gguf", content))


@pytest.mark.parametrize(
    ("status", "code"), [(401, "access-denied"), (404, "not-found"), (400, "http-error")]
)
def test_a_refusal_is_not_retried(tab, away, status, code):
    away.always = Fault(status=status)
    with refused(code, str(status)):
        tab.open(away.put("model.gguf", b""))
    assert len(away.log) == 1


def test_a_host_without_cors_is_named_as_such(tab, away, sample):
    away.cors = False
    with refused("no-cors"):
        tab.open(away.put("model.gguf", sample().content))


@pytest.mark.parametrize("exposes_headers", [True, False])
@pytest.mark.parametrize("kept_bytes", [200, -40])
def test_a_truncated_file_is_refused_on_opening(tab, away, sample, kept_bytes, exposes_headers):
    away.exposes_headers = exposes_headers
    with refused("truncated-file"):
        tab.open(away.put("model.gguf", sample().content[:kept_bytes]))


def test_a_truncated_stream_of_unknown_size_is_refused_when_it_ends(tab, away, sample):
    away.always, away.chunked = Fault(ignore_range=True), True
    store = tab.load(away.put("model.gguf", sample().content[:-40]))
    with refused("truncated-file"):
        store.digests(expert(2, 7))


@pytest.mark.parametrize("told_by", ["etag", "date", "content"])
def test_two_versions_are_never_mixed(tab, away, sample, told_by):
    old, new = sample(), sample(seed=1)  # the same size, and the same header
    away.exposes_headers, away.stamps = told_by == "etag", told_by != "content"
    url = away.put("model.gguf", old.content)
    store = tab.load(url, fetch="on-demand")
    store.digests([*old.dense, *expert(0, 0)])
    away.put("model.gguf", new.content)
    with refused("file-changed"):
        store.digests(expert(0, 1))
    assert store.digests(expert(0, 0)) == old.digests(expert(0, 0))
    store.close()
    assert_whole(tab.load(url), new)
    assert len(tab.cache.list_cached()) == 1


def test_a_host_with_no_range_and_no_stamp_is_never_resumed(tab, home, sample):
    home.always, home.stamps = Fault(ignore_range=True), False
    home.faults.append(Fault(ignore_range=True, drop_after=200_000))
    url = home.put("model.gguf", sample().content)
    store = tab.load(url)
    home.put("model.gguf", sample(seed=1).content)
    with refused("file-changed"):
        store.digests(expert(2, 7))
    store.close()
    assert_whole(tab.load(url), sample(seed=1))


def test_a_needed_expert_goes_ahead_of_the_background_download(tab, home, sample):
    model = sample(layers=6)
    store = tab.load(home.put("model.gguf", model.content))
    store.digests(model.dense)
    home.always = Fault(stall_after=0)
    store.start_download()
    home.wait_until(lambda: sum(served.sent_bytes == 0 for served in home.log) == 4)
    home.always = None
    assert store.digests(expert(5, 6)) == model.digests(expert(5, 6))


def test_pausing_ends_the_requests_and_resuming_completes_them(tab, away, sample):
    model = sample(width=400)
    away.link = Link(20e6)
    store = tab.load(away.put("model.gguf", model.content))
    store.start_download()
    store.until_loaded(5e6)
    store.pause_download()
    store.begin("digests", expert(2, 7))
    requests, paused = len(away.log), store.stats()["download"]
    assert not store.ended(0.5)
    assert (len(away.log), store.stats()["download"]) == (requests, paused)
    assert "paused" in store.progress()[-1]["message"]
    away.link = None
    store.start_download()
    assert store.finish() == model.digests(expert(2, 7))
    assert store.until_loaded()["state"] == "complete"
    loaded = [event["loaded"] for event in store.progress() if event["phase"] == "download"]
    assert loaded == sorted(loaded)
    assert loaded[-1] == paused["total"] >= model.size_bytes(model.arrays)


def test_a_wait_survives_a_pause_of_the_request_that_it_counted_on(tab, home, sample):
    store = tab.load(home.put("model.gguf", sample().content))
    store.digests(sample().dense)
    home.always = Fault(stall_after=0)
    store.start_download()
    home.wait_until(lambda: sum(served.sent_bytes == 0 for served in home.log) == 3)
    home.always = None
    store.begin("digests", expert(0, 2))
    store.pause_download()
    assert store.finish() == sample().digests(expert(0, 2))


def test_closing_ends_a_wait(tab, home, sample):
    store = tab.open(home.put("model.gguf", sample().content))
    home.always = Fault(stall_after=0)
    store.prepare()
    store.begin("digests", expert(0, 0))
    store.close()
    with refused("unloaded"):
        store.finish()


def test_a_cancelled_download_resumes_where_it_was(tab, away, sample):
    model = sample(width=400)
    url = away.put("model.gguf", model.content)
    away.link = Link(20e6)
    first = tab.load(url)
    first.start_download()
    first.until_loaded(12e6)
    first.close()
    (cached,) = tab.cache.list_cached()
    assert not cached["complete"]
    away.link = None
    second = tab.load(url)
    assert_whole(second, model)
    assert first.stats()["bytesFetched"] - cached["cachedBytes"] <= BLOCK_BYTES
    assert second.stats()["bytesFetched"] <= len(model.content) - cached["cachedBytes"]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_later_visit_goes_on_inside_a_block_if_its_stub_is_sound(tab, home, sample, damaged):
    model, piece, arrived = sample(width=400), expert(0, 1)[:1], 500_000
    url, start = home.put("model.gguf", model.content), model.content.find(model.array(piece[0]))
    first = tab.load(url, patience={"stall_seconds": 0.5, "retries": 0})
    first.digests(model.dense)
    home.faults.append(Fault(stall_after=arrived))
    with refused("network-failed"):
        first.digests(piece)
    first.close()
    if damaged:
        tab.tamper("blocks", "flip", start + 7 - len(model.content))

    second, neighbours = tab.load(url), [*expert(0, 0)[:1], *piece]
    home.log.clear()
    assert second.digests(neighbours) == model.digests(neighbours)
    kept = home.log[-1].start - start
    assert kept == 0 if damaged else arrived - STUB_STEP_BYTES < kept <= arrived
