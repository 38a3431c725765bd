"""webmoe.js over the real engine, in a page under a strict policy."""

import json
import shlex

import pytest

from harness.chat_model import MESSAGES, REPLY_TOKENS, chat_model
from harness.node_tools import check_types
from harness.servers import serving
from webmoe.cli.browser import webgpu_flags
from webmoe.cli.server import file_app

POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:"
REQUEST = {"messages": MESSAGES, "temperature": 0, "max_tokens": REPLY_TOKENS}
PREPARE = """async (request) => {
  globalThis.webmoe = await import("../webmoe.js");
  globalThis.request = request;
  globalThis.failure = (call) => call.then(() => null, (e) => ({ ...e, message: e.message }));
  globalThis.abortedAt = (wanted) => {
    const control = new AbortController();
    const onProgress = ({ phase }) => phase === wanted && control.abort();
    return { signal: control.signal, onProgress };
  };
  globalThis.answer = async (engine) =>
    (await engine.chat.completions.create(request)).choices[0].token_ids;
}"""
LINUX_CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36"


@pytest.fixture(scope="module")
def page_url(engine_site, mounts, tmp_path_factory):
    folder = mounts["library"] = tmp_path_factory.mktemp("library")
    meta = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    (folder / "index.html").write_text(f'{meta}<input type="file">')
    mounts["library/models/chat.gguf"] = chat_model().path
    return f"{engine_site}library/"


def opened(page, url):
    page.goto(url)
    page.evaluate(PREPARE, REQUEST)
    return page


@pytest.fixture(scope="module")
def tab(browser, page_url):
    with browser.new_context() as context:
        page = opened(context.new_page(), page_url)
        page.evaluate("async () => { globalThis.engine = await webmoe.load('models/chat.gguf') }")
        yield page


def test_a_stream_has_the_tokens_of_transformers_and_reports_its_prefill(tab):
    chunks, phases = tab.evaluate("""async () => {
      const phases = [];
      const onProgress = ({ phase }) => phases.push(phase);
      const streamed = { ...request, stream: true };
      const stream = await engine.chat.completions.create(streamed, { onProgress });
      return [await Array.fromAsync(stream), phases];
    }""")
    choices = [chunk["choices"][0] for chunk in chunks]
    assert [id_ for choice in choices for id_ in choice["token_ids"]] == chat_model().tokens
    assert [choice["finish_reason"] for choice in choices] == [None] * (len(chunks) - 1) + [
        "length"
    ]
    assert set(phases) == {"prefill"}


def test_a_picked_file_loads_answers_and_unloads_in_mid_stream(tab):
    tab.set_input_files("input", chat_model().path)
    phases, tokens, errors = tab.evaluate("""async () => {
      const phases = [];
      const onProgress = ({ phase }) => phases.push(phase);
      const engine = await webmoe.load(document.querySelector("input").files, { onProgress });
      const tokens = await answer(engine);
      const endless = { ...request, max_tokens: undefined, stream: true };
      const reading = failure(Array.fromAsync(await engine.chat.completions.create(endless)));
      await engine.unload();
      return [phases, tokens, [await reading, await failure(engine.stats())]];
    }""")
    assert phases[0] == "boot" and "weights" in phases
    assert tokens == chat_model().tokens
    assert [error["code"] for error in errors] == ["unloaded", "unloaded"]


def test_after_an_aborted_load_two_at_once_are_both_right(tab):
    error, answers = tab.evaluate("""async () => {
      const url = "models/chat.gguf?again";
      const error = await failure(webmoe.load(url, abortedAt("weights")));
      const engines = await Promise.all([webmoe.load(url), webmoe.load(url)]);
      const answers = await Promise.all([...engines, ...engines].map(answer));
      await Promise.all(engines.map((engine) => engine.unload()));
      return [error, answers];
    }""")
    assert error["code"] == "aborted"
    assert answers == [chat_model().tokens] * 4


@pytest.mark.parametrize("stop", ["break", "control.abort()", "stream.controller.abort()"])
def test_a_stopped_stream_ends_quietly_and_the_next_answer_is_right(tab, stop):
    seen, tokens = tab.evaluate(f"""async () => {{
      const control = new AbortController();
      const endless = {{ ...request, max_tokens: undefined, stream: true }};
      const stream = await engine.chat.completions.create(endless, {{ signal: control.signal }});
      let seen = 0;
      for await (const _ of stream) {{ seen += 1; {stop}; }}
      return [seen, await answer(engine)];
    }}""")
    assert (seen, tokens) == (1, chat_model().tokens)


def test_an_aborted_request_rejects_and_the_next_one_works(tab):
    *errors, tokens = tab.evaluate("""async () => [
      await failure(engine.chat.completions.create(request, { signal: AbortSignal.abort() })),
      await failure(engine.completions.create({ prompt: "Other" }, abortedAt("prefill"))),
      await answer(engine),
    ]""")
    assert [(error["code"], error["name"]) for error in errors] == [("aborted", "AbortError")] * 2
    assert tokens == chat_model().tokens


@pytest.mark.parametrize(
    ("call", "code", "named"),
    [
        ("engine.chat.completions.create({ ...request, top_p: 7 })", "bad-parameter", "top_p"),
        ("webmoe.load('models/chat.gguf', { gpuMemry: 1 })", "bad-option", "gpuMemry"),
        ("webmoe.load('models/chat.gguf', { gpuMemory: Infinity })", "bad-option", "Infinity"),
        ("webmoe.load('models/chat.gguf', { gpuMemory: 6n })", "does-not-fit", "6 bytes"),
        ("webmoe.load('models/chat.gguf', { onProgress: 5 })", "bad-option", "onProgress"),
        ("webmoe.inspect('m.gguf', { signal: new AbortController() })", "bad-option", "signal"),
        ("engine.chat.completions.create({ ...request, top_p: NaN })", "bad-parameter", "top_p"),
        ("webmoe.deleteCached({ id: 'v1-0' })", "bad-option", "listCached"),
        ("engine.setGpuMemory()", "bad-option", "setGpuMemory"),
        ("webmoe.load({})", "bad-source", "URL"),
        ("webmoe.load(new File(['<html>'.repeat(99)], 'm.gguf'))", "not-gguf", "m.gguf"),
        ("webmoe.load('models/chat.gguf', { assetsUrl: '/absent' })", "boot-failed", "/absent/"),
    ],
)
def test_a_mistake_rejects_with_a_code_and_names_its_cause(tab, call, code, named):
    error = tab.evaluate(f"() => failure({call})")
    assert error["code"] == code
    assert named in error["message"]


def test_the_fetch_adapter_answers_mistakes_as_openai_does(tab):
    refused, missing = tab.evaluate("""() => Promise.all(["chat/completions", "embeddings"].map(
      async (path) => {
        const body = JSON.stringify({ ...request, top_p: 7 });
        const response = await engine.fetch(`/v1/${path}`, { method: "POST", body });
        return { status: response.status, ...(await response.json()).error };
      }))""")
    assert (refused["status"], refused["param"], missing["status"]) == (400, "top_p", 404)


@pytest.mark.parametrize("body", ["{oops", "null"])
def test_the_fetch_adapter_refuses_a_body_that_is_no_json_object(tab, body):
    ask = """async (body) => {
      const response = await engine.fetch("/v1/completions", { method: "POST", body });
      return [response.status, (await response.json()).error.code];
    }"""
    assert tab.evaluate(ask, body) == [400, "bad-parameter"]


def test_the_default_budget_is_that_of_a_load_that_names_none(tab):
    budget = tab.evaluate("async () => (await engine.stats()).gpu.budgetBytes")
    assert tab.evaluate("() => webmoe.defaultGpuMemory()") == budget


def test_the_types_have_every_field_of_what_the_engine_reports(tab, engine_folder, tmp_path):
    reports = tab.evaluate("""async () => ({
      Stats: await engine.stats(),
      'Engine["info"]': engine.info,
      Inspection: await webmoe.inspect("models/chat.gguf"),
      "CachedModel[]": await webmoe.listCached(),
    })""")
    library = json.dumps(str(engine_folder / "webmoe.js"))
    lines = [f"({json.dumps(value)}) satisfies webmoe.{name};" for name, value in reports.items()]
    (tmp_path / "main.ts").write_text(f"import * as webmoe from {library};" + "\n".join(lines))
    check_types(tmp_path)


def test_calls_leave_nothing_in_the_heap(tab):
    before, after = tab.evaluate("""async () => {
      const heavy = { ...request, user: "x".repeat(1e6), max_tokens: 1 };
      const heapAfter = async (rounds) => {
        for (let round = 0; round < rounds; round++) {
          await engine.countTokens(heavy);
          await failure(engine.chat.completions.create({ ...heavy, top_p: 7 }));
          await Array.fromAsync(await engine.chat.completions.create({ ...heavy, stream: true }));
        }
        return (await engine.stats()).heapBytes;
      };
      return [await heapAfter(5), await heapAfter(40)];
    }""")
    assert after - before < 10e6  # one kind of call that leaked would add 40 MB


def test_the_policy_of_the_page_binds_the_worker(tab):
    requests = []
    app = file_app({"chat.gguf": chat_model().path})

    async def note(request, response):
        requests.append(request.path)

    app.on_response_prepare.append(note)
    with serving(app) as url:
        error = tab.evaluate("(url) => failure(webmoe.inspect(url))", f"{url}chat.gguf")
    assert error["code"] and not requests


def test_two_engines_ask_for_json_at_once_after_the_site_was_away(page, page_url):
    page.context.route("**/grammar.js", lambda route: route.abort(), times=1)
    steps = """async () => {
      const load = () => webmoe.load("models/chat.gguf");
      const engines = [await load(), await load()];
      const json = { ...request, max_tokens: 3, response_format: { type: "json_object" } };
      const post = { method: "POST", body: JSON.stringify(json) };
      const away = await engines[0].fetch("chat/completions", post);
      const answers = await Promise.all(engines.map((e) => e.chat.completions.create(json)));
      const starts = answers.map(({ choices }) => choices[0].message.content.trim()[0]);
      return [away.status, (await away.json()).error.code, starts];
    }"""
    limit = "new Promise((resolve) => setTimeout(resolve, 120_000, 'no end'))"
    outcome = opened(page, page_url).evaluate(f"() => Promise.race([({steps})(), {limit}])")
    assert outcome == [500, "network-failed", ["{", "{"]]


@pytest.mark.parametrize("lost", ["python.snapshot", "python-files.json", "pyodide.asm.wasm"])
def test_a_boot_that_loses_a_file_fails_and_can_be_tried_again(page, page_url, lost):
    opened(page, page_url).context.route(f"**/{lost}", lambda route: route.abort(), times=1)
    assert page.evaluate("() => failure(webmoe.preload())")["code"] == "boot-failed"
    assert page.evaluate("() => webmoe.listCached()") == []


@pytest.mark.parametrize(
    ("user_agent", "advice", "program"),
    [
        (LINUX_CHROME, "graphics acceleration", "chromium"),
        ("Mozilla/5.0 (Windows NT 10.0) Chrome/140.0.0.0 Edg/140.0.0.0", "quit it", "start msedge"),
        (
            "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0",
            "about:config",
            "chromium",
        ),
        ("Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Safari/605.1.15", "Safari 26", "open -a"),
        ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Safari/604.1", "iOS", ""),
    ],
)
def test_without_webgpu_each_browser_gets_its_own_advice(
    new_context, page_url, user_agent, advice, program
):
    page = new_context(user_agent=user_agent).new_page()
    page.add_init_script("delete Navigator.prototype.gpu")
    support = opened(page, page_url).evaluate("() => webmoe.checkSupport()")
    assert (support["ok"], support["code"]) == (False, "no-webgpu")
    assert advice in support["message"] and support.get("command", "").startswith(program)
    assert advice in page.evaluate("() => failure(webmoe.load('./m.gguf'))")["message"]


def test_with_no_adapter_the_page_gives_the_flags_that_the_command_line_uses(new_context, page_url):
    page = new_context(user_agent=LINUX_CHROME).new_page()
    page.add_init_script("GPU.prototype.requestAdapter = async () => null")
    support = opened(page, page_url).evaluate("() => webmoe.checkSupport()")
    _, *flags, url = shlex.split(support["command"])
    assert (support["code"], url) == ("no-adapter", page_url)
    assert "--enable-unsafe-webgpu" in flags and set(flags) <= set(webgpu_flags())


def test_an_insecure_page_is_told_so(page, page_url):
    page.add_init_script("Object.defineProperty(globalThis, 'isSecureContext', { value: false })")
    support = opened(page, page_url).evaluate("() => webmoe.checkSupport()")
    assert support["code"] == "insecure-context"
