"""The site that `webmoe build` writes, with the real engine and a tiny model."""

import re
from urllib.parse import urlsplit

import pytest
from aiohttp import web
from playwright.sync_api import expect

import tiny
from bundler.site import build_extras
from faulty_server import FaultyHost, Link
from harness.servers import serving
from webmoe.cli.publish import publish

QUESTION = "Hello there"
ANSWER_TOKENS = 8
GREEDY = {"System prompt": "", "Temperature": 0, "Longest answer": ANSWER_TOKENS}
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(scope="module")
def model():
    return tiny.build("granitemoe")


@pytest.fixture(scope="module")
def expected_answer(model):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model.checkpoint)
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    oracle = AutoModelForCausalLM.from_pretrained(model.checkpoint, dtype="float32")
    ids = oracle.generate(**prompt, max_new_tokens=ANSWER_TOKENS, do_sample=False)
    return tokenizer.decode(ids[0, -ANSWER_TOKENS:]).strip()


@pytest.fixture(scope="module", autouse=True)
def published(pages, site_folder, model, tmp_path_factory):
    pages.sites["webmoe"] = tmp_path_factory.mktemp("published")
    publish(site_folder, pages.sites["webmoe"], str(model.gguf()))


@pytest.fixture
def hub(model):
    """A second origin, which redirects to a third that holds the model."""
    hub, cdn = FaultyHost(), FaultyHost()
    with (
        serving(hub.add_to(web.Application())) as hub.url,
        serving(cdn.add_to(web.Application())) as cdn.url,
    ):
        hub.redirect_to = cdn
        cdn.put("tiny.gguf", model.gguf().read_bytes())
        yield hub


def last_answer(tab):
    tab.answers.last.get_by_label("Copy answer").click()
    expect(tab.answers.last.get_by_label("Copied")).to_be_visible()
    return tab.page.evaluate("navigator.clipboard.readText()").strip()


def test_a_first_visit_is_usable_before_python_and_later_ones_work_offline(
    open_tab, pages, expected_answer
):
    with pages.holding_back("/engine-"):
        tab = open_tab("webmoe/", offline_copy=True, context=CLIPBOARD)
        expect(tab.model_row("").first).to_contain_text(re.compile("granitemoe.*Start here"))
        tab.change_settings(GREEDY)
        tab.send(QUESTION)
        expect(tab.answers).to_contain_text("Waiting for the model")
    tab.wait_for_answer()
    assert last_answer(tab) == expected_answer
    expect(tab.panel).to_contain_text(re.compile(r"Just used [1-9].*Not downloaded 0"))
    expect(tab.panel).to_contain_text(re.compile(r"Hit rate\d.*Fetched\d.*Storage: [\d.]+ MB"))

    tab.wait_for_offline_copy()
    devtools = tab.page.context.new_cdp_session(tab.page)
    devtools.send("Network.clearBrowserCache")
    with pages.unreachable():
        tab.page.reload()
        tab.button("Regenerate").click()
        expect(tab.answers).to_contain_text("2 / 2")
        assert last_answer(tab) == expected_answer


def test_a_model_from_another_host_pauses_resumes_and_is_deleted(
    open_tab, pages, hub, expected_answer
):
    cdn = hub.redirect_to
    tab = open_tab("webmoe/", context=CLIPBOARD)
    tab.change_settings(GREEDY)
    tab.add_model(f"{hub.url}m/tiny.gguf")
    expect(tab.dialog).to_contain_text(f"MB, from {urlsplit(hub.url).netloc}")
    cdn.link = Link(bytes_per_second=100e3)
    tab.page.get_by_role("button", name="Download").last.click()
    expect(tab.download).to_contain_text(re.compile(r"B/s · \d+ (s|min) left"))
    tab.button("Pause").click()
    expect(tab.download).to_contain_text("Paused")
    cdn.link = None
    tab.button("Resume").click()
    tab.ask(QUESTION)
    assert last_answer(tab) == expected_answer
    expect(tab.download).to_have_count(0)

    hosts = {urlsplit(url).netloc for url in tab.requests if not url.startswith("blob:")}
    assert hosts == {urlsplit(host.url).netloc for host in (pages, hub, cdn)}
    assert not any("Hello" in url for url in tab.requests)

    tab.panel.get_by_role("button", name="Delete").click()
    tab.button("Delete").click()
    expect(tab.panel).not_to_contain_text("Storage")
    expect(tab.button("Choose a model")).to_be_visible()
    expect(tab.questions).to_have_text([QUESTION])


def test_a_local_file_is_picked_or_dropped_and_a_wrong_one_is_refused(
    open_tab, model, expected_answer
):
    tab = open_tab("webmoe/", context=CLIPBOARD)
    tab.change_settings({**GREEDY, "Context length": "131,072 tokens"})  # more than it can have
    tab.drop({"page.gguf": b"<!doctype html><title>Sign in</title>"})
    expect(tab.alert).to_contain_text("GGUF")
    tab.drop({"cut.gguf": model.gguf().read_bytes()[:200_000]})
    expect(tab.alert).to_contain_text("cut short")
    tab.button("Close").click()
    tab.choose_files("Open a file", [model.gguf()])
    tab.wait_until_ready()

    tab.change_settings({"Longest answer": ""})
    tab.send("Go on for ever")
    expect(tab.answers).to_contain_text("tokens/s")
    tab.button("Stop").click()
    tab.button("New chat").click()
    tab.change_settings(GREEDY)
    tab.ask(QUESTION)
    assert last_answer(tab) == expected_answer
    expect(tab.panel).not_to_contain_text("Storage")


def test_the_chat_goes_on_after_the_gpu_is_lost(open_tab, expected_answer):
    tab = open_tab("webmoe/", context=CLIPBOARD)
    tab.worker().evaluate("""() => {
      const { requestDevice } = GPUAdapter.prototype;
      self.devices = [];
      GPUAdapter.prototype.requestDevice = async function (options) {
        devices.push(await requestDevice.call(this, options));
        return devices.at(-1);
      };
    }""")
    tab.change_settings(GREEDY)
    tab.ask(QUESTION)
    tab.worker().evaluate("devices[0].destroy()")
    tab.button("Regenerate").click()
    expect(tab.answers).to_contain_text("2 / 2")
    assert last_answer(tab) == expected_answer
    assert tab.worker().evaluate("devices.length") == 2


def test_the_pages_policy_binds_the_worker(open_tab, hub):
    worker = open_tab("webmoe/").worker()
    violated = """(url) => new Promise((resolve) => {
      self.addEventListener("securitypolicyviolation", (event) => resolve(event.blockedURI));
      import(url).then(() => resolve("it ran"), () => {});
    })"""
    url = f"{hub.url}m/script.js"
    assert worker.evaluate(violated, url) == url
    assert hub.log == []


def test_without_webgpu_it_says_what_to_do_and_keeps_the_message(open_tab, pages):
    tab = open_tab("webmoe/", before="delete Navigator.prototype.gpu")
    expect(tab.alert).to_contain_text("no WebGPU")
    expect(tab.alert.locator("code")).to_contain_text("--enable-unsafe-webgpu")
    expect(tab.alert.locator("code")).to_contain_text(f"{pages.url}webmoe/")
    expect(tab.model_row("Start here")).to_be_disabled()
    tab.message_box.fill("Hi")
    expect(tab.button("Send")).to_be_disabled()
    assert not any("/engine-" in url for url in tab.requests)


def test_links_to_the_benchmark(open_tab, pages):
    build_extras(pages.sites["webmoe"])
    tab = open_tab("webmoe/")
    tab.page.get_by_role("link", name="Benchmark").click()
    expect(tab.page).to_have_title(re.compile("benchmark", re.IGNORECASE))
