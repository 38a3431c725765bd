"""The disk cache: warm starts, damage, other tabs, and disks that are full or absent."""

import pytest

from faulty_server import Fault, Link
from gguf_samples import EMBEDDING, EXPERTS, LAYERS, expert
from store_fixtures import BY_A_READER, Tab, assert_whole, refused

NO_PRIVATE_FILES = """() => {
    navigator.storage.getDirectory = () => Promise.reject(new DOMException("", "SecurityError"));
}"""
NO_BYTE_STREAMS = """() => {
    const { getReader } = ReadableStream.prototype;
    ReadableStream.prototype.getReader = function (options) {
        if (options?.mode) throw new TypeError("Not a byte stream.");
        return getReader.call(this);
    };
}"""
# As in Firefox and Safari, which ignore the mode.
EXCLUSIVE_HANDLES = """() => {
    const { prototype } = FileSystemFileHandle;
    const open = prototype.createSyncAccessHandle;
    prototype.createSyncAccessHandle = function () { return open.call(this); };
}"""


@pytest.fixture
def second_tab(tab, home):
    other = Tab(tab.page.context, home.url)
    yield other
    other.page.close()


@pytest.fixture
def set_quota(tab, home):
    devtools = tab.page.context.new_cdp_session(tab.page)
    origin = {"origin": home.url.rstrip("/")}
    yield lambda size: devtools.send("Storage.overrideQuotaForOrigin", origin | {"quotaSize": size})
    devtools.send("Storage.overrideQuotaForOrigin", origin)


@pytest.mark.parametrize("tensors_per_file", [0, 5])
def test_a_warm_start_fetches_one_byte_of_each_file(tab, away, sample, tensors_per_file):
    model = sample(tensors_per_file=tensors_per_file)
    url, *_ = [away.put(*file) for file in model.files.items()]
    tab.download(url)
    away.log.clear()
    store = tab.open(url)
    assert store.cached_bytes() >= model.size_bytes(model.arrays)
    store.prepare()
    assert_whole(store, model)
    assert [served.range for served in away.log] == ["bytes=0-0"] * len(model.files)


def test_an_address_that_names_its_content_is_not_asked_again(tab, home, sample):
    url = home.put("sha256-0123456789abcdef/model.gguf", sample().content)
    tab.download(url)
    home.log.clear()
    assert_whole(tab.load(url), sample())
    assert home.log == []


def test_a_downloaded_model_works_offline(tab, away, sample):
    url = away.put("model.gguf", sample().content)
    tab.download(url)
    away.log.clear()
    away.unreachable = True
    assert_whole(tab.load(url), sample())
    with refused("network-failed", "could not be reached"):
        tab.open(away.put("other.gguf", sample().content))


@pytest.mark.parametrize("fault", [Fault(status=404), Fault(status=503), Fault(delay_seconds=20)])
def test_a_downloaded_model_needs_no_help_from_its_host(tab, away, sample, fault):
    url = away.put("model.gguf", sample().content)
    tab.download(url)
    away.always = fault
    assert_whole(tab.load(url, patience={"revalidate_seconds": 0.3}), sample())


@pytest.mark.parametrize("ignore_range", [False, True])
def test_a_web_page_at_its_address_does_not_hide_a_downloaded_model(
    tab, away, sample, ignore_range
):
    whole, begun = (away.put(name, sample().content) for name in ("whole.gguf", "begun.gguf"))
    tab.download(whole)
    tab.load(begun).digests(sample().dense)
    for name in list(away.files):
        away.put(name, b"<!DOCTYPE html><title>Back soon</title>")
    away.always = Fault(ignore_range=ignore_range)
    assert_whole(tab.load(whole), sample())
    with refused("not-gguf", "web page"):
        tab.open(begun)


def test_a_replaced_file_replaces_a_complete_download(tab, home, sample):
    tab.download(home.put("model.gguf", sample().content))
    assert_whole(tab.load(home.put("model.gguf", sample(seed=1).content)), sample(seed=1))
    assert len(tab.cache.list_cached()) == 1


@pytest.mark.parametrize("origin", ["home", "away"])
@pytest.mark.parametrize(
    "damage",
    [
        ("blocks", "flip", -5),
        ("blocks", "flip", 12),  # a checksum
        ("blocks", "flip", 8),  # a size
        ("blocks", "truncate", 100_000),  # the table lists blocks that never reached the disk
        ("blocks", "remove"),
        ("header-0", "flip", 90),
        ("header-0", "truncate", 2),
        ("manifest", "flip", 30),
        ("manifest", "remove"),
    ],
    ids=str,
)
def test_damage_is_found_and_fetched_again(tab, sample, origin, damage, request):
    host = request.getfixturevalue(origin)
    url = host.put("model.gguf", sample().content)
    tab.download(url)
    tab.tamper(*damage)
    host.log.clear()
    store = tab.load(url)
    assert_whole(store, sample())
    assert host.sent_bytes() > 1
    store.close()
    host.unreachable = True
    assert_whole(tab.load(url), sample())


def test_damage_is_found_when_only_part_of_a_block_is_read(tab, home, sample):
    url = home.put("model.gguf", sample().content)
    tab.download(url)
    row = [(EMBEDDING, 50)]
    tab.tamper(
        "blocks", "flip", sample().content.find(sample().array(row[0])) - len(sample().content)
    )
    assert tab.load(url).digests(row) == sample().digests(row)


def test_a_reader_passes_no_damage_and_frees_the_file_at_once(tab, home, sample):
    model = sample()
    url = home.put("model.gguf", model.content)
    tab.download(url)
    sound, damaged = expert(1, 2), expert(1, 3)
    tab.tamper("blocks", "flip", model.content.find(model.array(damaged[0])) - len(model.content))
    store = tab.load(url)
    assert store.digests(sound + damaged, BY_A_READER) is None
    assert store.digests(sound, BY_A_READER) == model.digests(sound)
    assert store.digests(damaged) == model.digests(damaged)
    store.close()
    tab.cache.delete_cached(tab.cache.list_cached()[0]["id"])


def test_a_tab_closed_in_mid_download_leaves_a_sound_cache(tab, second_tab, away, sample):
    model = sample(width=400)
    url = away.put("model.gguf", model.content)
    away.link = Link(20e6)
    store = second_tab.load(url)
    store.start_download()
    store.until_loaded(10e6)
    second_tab.page.close()
    away.link = None
    store = tab.load(url)
    assert_whole(store, model)
    assert store.stats()["bytesFetched"] <= len(model.content) - 10e6


def test_two_tabs_work_at_once_and_share_what_they_fetch(tab, second_tab, home, sample):
    model = sample()
    url = home.put("model.gguf", model.content)
    first, second = tab.load(url), second_tab.load(url)
    assert_whole(first, model)
    second.digests(model.dense)
    home.log.clear()
    assert_whole(second, model)
    assert home.log == []
    first.close()
    with refused("cache-in-use"):
        tab.cache.delete_cached(tab.cache.list_cached()[0]["id"])
    assert_whole(second, model)
    second.close()


def test_a_slower_tab_does_not_turn_a_stored_block_into_a_stub(tab, second_tab, home, sample):
    model = sample(width=400)
    url = home.put("model.gguf", model.content)
    slower = second_tab.load(url, patience={"stall_seconds": 0.8, "retries": 0})
    slower.digests(model.dense)
    faster, piece = tab.load(url), expert(0, 1)[:1]
    faster.digests(model.dense)
    home.faults.append(Fault(delay_seconds=0.5, stall_after=500_000))
    slower.begin("digests", piece)
    while home.faults:
        slower.ended(0.01)
    faster.digests(piece)
    with refused("network-failed"):
        slower.finish()
    slower.close()
    faster.close()
    home.unreachable = True
    assert tab.load(url).digests(piece) == model.digests(piece)


def test_two_stores_in_one_worker_download_together(tab, away, sample):
    model = sample(width=200)
    url = away.put("model.gguf", model.content)
    stores = [tab.load(url), tab.load(url)]
    for store in stores:
        store.begin("digests", list(model.arrays))
    assert [store.finish() for store in stores] == [model.digests(model.arrays)] * 2


def test_where_files_are_exclusive_the_second_tab_says_why_it_waits(tab, second_tab, home, sample):
    url = home.put("model.gguf", sample().content)
    second_tab.run_in_worker(EXCLUSIVE_HANDLES)
    first, second = tab.load(url), second_tab.open(url)
    first.digests(sample().dense)
    second.begin("prepare")
    assert not second.ended(0.6)
    assert "Another tab" in second.progress()[-1]["message"]
    assert second.cached_bytes() == first.cached_bytes() > 0
    first.close()
    second.finish()
    assert_whole(second, sample())
    second.close()


def test_without_private_files_a_model_runs_from_memory(second_tab, away, sample):
    second_tab.run_in_worker(NO_PRIVATE_FILES)
    second_tab.run_in_worker(NO_BYTE_STREAMS)
    store = second_tab.load(away.put("model.gguf", sample().content))
    assert "private window" in store.stats()["notice"]
    assert_whole(store, sample())
    assert store.note("hot", "3 1 4") is None
    assert second_tab.cache.list_cached() == []


def test_a_small_quota_is_reported_before_the_download(tab, away, sample, set_quota):
    set_quota(100_000)
    store = tab.load(away.put("model.gguf", sample().content))
    assert_whole(store, sample())
    told = next(event for event in store.progress() if event["phase"] != "header")
    assert "no room" in told["message"]
    assert store.stats()["storage"] == "memory"
    assert tab.cache.list_cached() == []


def test_a_model_too_large_for_disk_and_memory_runs_only_on_demand(tab, away, sample, set_quota):
    set_quota(100_000)
    model = sample()
    url = away.put("model.gguf", model.content)
    with refused("storage-full", "on-demand"):
        tab.load(url, memory_bytes=130_000)
    assert len(away.log) == 1

    store = tab.load(url, memory_bytes=130_000, fetch="on-demand")
    store.start_download()
    assert store.stats()["download"]["state"] == "idle"
    assert_whole(store, model)
    pieces = [p for layer in range(LAYERS) for i in range(EXPERTS) for p in expert(layer, i)]
    assert store.digests(pieces) == model.digests(pieces)
    held = [piece for piece in [*model.dense, *pieces] if store.is_local(piece)]
    assert EMBEDDING in held
    assert model.size_bytes(held) <= 130_000


@pytest.mark.parametrize("write", ["() => 0", "(bytes) => bytes.byteLength"], ids=["full", "lying"])
def test_a_disk_that_fails_later_is_reported(tab, home, sample, write):
    store = tab.load(home.put("model.gguf", sample().content))
    store.digests(sample().dense)
    worker, method = tab.page.workers[0], "FileSystemSyncAccessHandle.prototype.write"
    worker.evaluate(f"() => {{ self.realWrite = {method}; {method} = {write}; }}")
    try:
        with refused("disk-failed"):
            store.digests(expert(0, 0))
    finally:
        worker.evaluate(f"() => {{ {method} = self.realWrite; }}")


def test_models_are_listed_and_deleted(tab, home, sample):
    model = sample()
    tab.download(home.put("whole.gguf", model.content))
    store = tab.load(home.put("begun.gguf", model.content))
    store.digests(model.dense)
    store.close()
    begun, whole = sorted(tab.cache.list_cached(), key=lambda cached: cached["name"])
    assert (whole["name"], whole["url"]) == ("whole", f"{home.url}m/whole.gguf")
    assert whole["sizeBytes"] == begun["sizeBytes"] == len(model.content)
    assert (whole["complete"], begun["complete"]) == (True, False)
    assert whole["cachedBytes"] == tab.open(whole["url"]).cached_bytes() == len(model.content)
    assert begun["cachedBytes"] == pytest.approx(model.size_bytes(model.dense), abs=32)
    for entry_id in (whole["id"], whole["id"], "", ".."):
        tab.cache.delete_cached(entry_id)
    assert tab.cache.list_cached() == [begun]


def test_an_unreadable_entry_can_still_be_deleted(tab, home, sample):
    tab.download(home.put("model.gguf", sample().content))
    tab.tamper("manifest", "remove")
    (cached,) = tab.cache.list_cached()
    assert cached["sizeBytes"] >= len(sample().content)
    tab.cache.delete_cached(cached["id"])
    assert tab.cache.list_cached() == []


def test_a_partial_download_waits_for_a_slow_host_to_say_that_it_was_replaced(tab, home, sample):
    store = tab.load(home.put("model.gguf", sample().content))
    store.digests(sample().dense)
    store.close()
    url = home.put("model.gguf", sample(seed=1).content)
    home.faults.append(Fault(delay_seconds=0.6))
    store = tab.load(url, patience={"revalidate_seconds": 0.2})
    assert_whole(store, sample(seed=1))
    assert "Waiting for" in store.progress()[0]["message"]


def test_an_old_version_that_was_in_use_goes_at_a_later_load(tab, home, sample):
    old = tab.load(home.put("model.gguf", sample().content))
    tab.download(url := home.put("model.gguf", sample(seed=1).content))
    old.close()
    assert len(tab.cache.list_cached()) == 2
    assert_whole(tab.load(url), sample(seed=1))
    assert len(tab.cache.list_cached()) == 1


def test_pieces_with_an_empty_one_are_cached_and_outlast_a_web_page(tab, away, sample):
    content = sample().content
    pieces = [content[:9000], b"", content[9000:-9000], content[-9000:]]
    url, *_ = [away.put(f"m.gguf.part{n}of4", piece) for n, piece in enumerate(pieces, 1)]
    tab.download(url)
    away.put("m.gguf.part3of4", b"<!DOCTYPE html><title>Back soon</title>")
    assert_whole(tab.load(url), sample())


def test_a_model_closes_after_the_sites_data_was_cleared(new_context, home, sample):
    tab = Tab(new_context(), home.url)  # its own, since the file stays locked
    tab.download(url := home.put("model.gguf", sample().content))
    store = tab.load(url)
    store.digests(expert(0, 0), BY_A_READER)
    everything = {"origin": home.url.rstrip("/"), "storageTypes": "file_systems"}
    tab.page.context.new_cdp_session(tab.page).send("Storage.clearDataForOrigin", everything)
    store.close()
    assert_whole(tab.load(url), sample())
