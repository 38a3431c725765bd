"""A file of 20 GB, in a profile on a real disk. Both the file and its cache are sparse."""

import hashlib
import os

import gguf
import numpy as np
import pytest

from store_fixtures import BY_A_READER, Tab, refused

NAME, EXPERTS, ROWS = "blk.0.ffn_up_exps.weight", 1000, 5000
EXPERT_BYTES = ROWS * 1000 * 4
MARKED = (107, 214, 999)  # across 2 GiB, across 4 GiB, and at the end
PIECES = [(NAME, index) for index in MARKED]
AWAIT_FILE = """() => {
    self.channel = new BroadcastChannel("file");
    self.picked = new Promise((resolve) => (self.channel.onmessage = ({ data }) => resolve(data)));
}"""


def marked_expert(index):
    return np.random.default_rng(index).bytes(EXPERT_BYTES)


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tensor_info(NAME, (EXPERTS, ROWS, 1000), np.dtype("f4"), EXPERTS * EXPERT_BYTES)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    data_start = gguf.GGUFWriter.ggml_pad(path.stat().st_size, 32)
    with path.open("r+b") as file:
        for index in MARKED:
            file.seek(data_start + index * EXPERT_BYTES)
            file.write(marked_expert(index))
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def disk_tab(browser_type, browser_type_launch_args, engine_site, tmp_path_factory):
    profile = tmp_path_factory.mktemp("profile")
    with browser_type.launch_persistent_context(profile, **browser_type_launch_args) as context:
        tab = Tab(context, engine_site)
        quota = {"origin": engine_site.rstrip("/"), "quotaSize": 25e9}  # however full the disk is
        context.new_cdp_session(tab.page).send("Storage.overrideQuotaForOrigin", quota)
        yield tab
        tab.forget()


@pytest.fixture(scope="module")
def digests():
    return [hashlib.sha1(marked_expert(index)).hexdigest() for index in MARKED]


def test_from_a_url_and_then_from_the_cache(disk_tab, large_file, serve_file, digests):
    url = serve_file(large_file)
    for most_bytes in (len(MARKED) * EXPERT_BYTES + 2**14, 1):
        store = disk_tab.load(url)
        assert store.digests(PIECES) == digests
        assert store.stats()["storage"] == "disk"
        assert store.stats()["bytesFetched"] <= most_bytes
        store.close()


def test_from_a_picked_file_until_it_changes(disk_tab, large_file, digests):
    disk_tab.run_in_worker(AWAIT_FILE)
    disk_tab.page.evaluate("document.body.innerHTML = '<input type=file>'")
    disk_tab.page.set_input_files("input", large_file)
    disk_tab.page.eval_on_selector(
        "input", "(input) => new BroadcastChannel('file').postMessage(input.files[0])"
    )
    store = disk_tab.load("picked")
    assert store.digests(PIECES) == digests
    assert store.digests(PIECES, BY_A_READER) == digests
    os.utime(large_file, (0, 1000))
    assert store.digests(PIECES[:1], BY_A_READER) is None
    with refused("file-unreadable"):
        store.digests(PIECES[:1])
