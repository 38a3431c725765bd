"""`webmoe ask`, `webmoe bench` and the benchmark's page. Speeds are only required to exist."""

import json
import sys
from itertools import pairwise

import pytest

import tiny
from bundler.site import WEB, build_extras
from gguf_samples import split
from harness.chat_model import MESSAGES, REPLY_TOKENS, chat_model
from harness.command import Command
from harness.servers import serving
from webmoe.cli import publish
from webmoe.cli.server import file_app


@pytest.fixture(scope="module")
def webmoe(engine_folder):
    build_extras(engine_folder)
    return Command(WEBMOE_SITE=engine_folder)


def test_ask_prints_only_the_answer(webmoe):
    options = ["--model", chat_model().path, "--system=", "--max-tokens", REPLY_TOKENS]
    done = webmoe.run("ask", "-", *options, input=MESSAGES[0]["content"])
    assert (done.returncode, done.stdout) == (0, chat_model().reply + "\n"), done.stderr


def test_ask_explains_a_file_that_is_cut_short(webmoe, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(chat_model().path.read_bytes()[:-1000])
    done = webmoe.run("ask", "Hi", "--model", tmp_path / "cut.gguf")
    assert (done.returncode, done.stdout) == (1, "")
    assert "cut.gguf" in done.stderr and "Traceback" not in done.stderr


def test_ask_passes_on_the_engines_refusal(webmoe):
    done = webmoe.run("ask", "Hi", "--model", chat_model().path, "--gpu-memory=4")
    assert (done.returncode, done.stdout) == (1, "")
    assert "the budget is 4 bytes" in done.stderr and "Traceback" not in done.stderr


def test_bench_measures_both_engines_and_a_failure_loses_nothing(webmoe):
    runs = ["--run=webmoe:unheardOf=1", "--run=wllama", "--run=webmoe:expertSlots=50%"]
    options = ["--measure=decode", "--measure=start", "--repeats=1", "--json"]
    done = webmoe.run("bench", "--model", chat_model().path, *runs, *options)
    failed, *results = json.loads(done.stdout)
    assert done.returncode == 1 and "unheardOf" in failed["error"]
    assert [(result["engine"], result["measure"], result["value"] > 0) for result in results] == [
        (engine, measure, True)
        for engine in ("wllama", "webmoe")
        for measure in ("load", "decode", "start")
    ]
    assert 0 < results[4]["hitRate"] < 1
    assert "x wllama's speed" in done.stderr


def test_both_engines_take_pieces_that_cut_the_header(webmoe, tmp_path):
    content = chat_model().path.read_bytes()
    for number, (start, end) in enumerate(pairwise([0, 20, 3000, 9000, len(content)]), 1):
        (piece := tmp_path / f"chat.gguf.part{number}of4").write_bytes(content[start:end])
    options = ["--model", piece, "--system=", "--max-tokens", REPLY_TOKENS]
    done = webmoe.run("ask", MESSAGES[0]["content"], *options)
    assert done.stdout == chat_model().reply + "\n", done.stderr
    done = webmoe.run("bench", "--model", piece, "--run=wllama", "--measure=decode", "--repeats=1")
    assert done.returncode == 0 and "tokens/s" in done.stdout, done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_bench_stops_its_browser_quietly_when_it_cannot_write(webmoe):
    done = webmoe.run("bench", "--model", chat_model().path, "--run=wllama", "--out=/dev/full")
    assert done.returncode == 1 and "load" in done.stdout
    assert "No space left" in done.stderr and "Traceback" not in done.stderr


def test_a_share_of_the_slots_keeps_the_default_budget(webmoe, engine_site, serve_file, page):
    page.goto(f"{engine_site}bench/frame.html")
    options = """async ([url, expertSlots]) => {
      const { configure } = await importRunner("webmoe");
      return (await configure(url, { gpuMemory: null, expertSlots }, 64)).options;
    }"""
    mixture, dense = serve_file(chat_model().path), serve_file(tiny.build("llama").gguf())
    budget = page.evaluate("async () => (await import('../webmoe.js')).defaultGpuMemory()")
    half = page.evaluate(options, [mixture, "50%"])
    assert (half["expertSlots"], half["gpuMemory"]) == (4, budget)
    assert page.evaluate(options, [dense, "50%"])["expertSlots"] == 1  # the least that is valid
    assert page.evaluate(options, [mixture, "half%"])["expertSlots"] == "half%"  # `load` refuses


def test_the_engine_reads_the_pieces_that_build_writes(engine_folder, tmp_path, monkeypatch, page):
    monkeypatch.setattr(publish, "PIECE_BYTES", 300_000)
    publish.publish(engine_folder, tmp_path, str(chat_model().path))
    url = json.loads((tmp_path / "site.json").read_text())["model"]["url"]
    with serving(file_app({"sub/path": tmp_path})) as host:
        page.goto(f"{host}sub/path/site.json")
        info = page.evaluate("async (url) => (await import('./webmoe.js')).inspect(url)", url)
    assert ".part1of" in url and info["sizeBytes"] == chat_model().path.stat().st_size


def test_the_benchmark_page_measures_a_file_and_copies_the_result(webmoe, engine_site, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{engine_site}bench/")
    page.get_by_label("a file on this computer").set_input_files(chat_model().path)
    for label in ("wllama", "Page load", "Reading 512"):
        page.get_by_label(label).uncheck()
    page.get_by_role("button", name="Measure").click()
    page.get_by_text("Done, on").wait_for(timeout=120_000)
    assert "FAILED" not in page.get_by_role("table").text_content()
    page.get_by_role("button", name="Copy").click()
    figure = page.get_by_role("row").filter(has_text="tokens/s").locator("strong").text_content()
    assert f"webmoe  decode: {figure}" in page.evaluate("navigator.clipboard.readText()")


def test_the_benchmark_page_takes_the_last_model_given_and_copies_no_key(
    webmoe, engine_site, serve_file, page
):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{engine_site}bench/")
    page.get_by_label("a file on this computer").set_input_files(tiny.build("llama").gguf())
    page.get_by_label("Address").fill(f"{engine_site}absent.gguf")
    for label in ("wllama", "webmoe", "Page load", "Reading 512"):
        page.get_by_role("checkbox", name=label).first.uncheck()
    page.get_by_role("button", name="Measure").click()
    page.get_by_text("Choose at least one engine").wait_for()
    page.get_by_label("webmoe", exact=True).check()
    page.get_by_role("button", name="Measure").click()
    page.get_by_role("status").filter(has_text="absent.gguf").wait_for()
    page.get_by_label("Address").fill(f"{serve_file(chat_model().path)}?token=SECRET")
    page.get_by_role("button", name="Measure").click()
    page.get_by_text("Done, on").wait_for(timeout=120_000)
    page.get_by_role("button", name="Copy").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("chat on") and "tokens/s" in copied and "SECRET" not in copied

    def refuse_whole_files(route):  # which only wllama asks for
        return route.continue_() if "range" in route.request.headers else route.fulfill(status=403)

    page.route("**/chat.gguf?*", refuse_whole_files)
    page.get_by_label("webmoe", exact=True).uncheck()
    page.get_by_label("wllama").check()
    page.get_by_role("button", name="Measure").click()
    page.get_by_role("table").filter(has_text="403").wait_for(timeout=120_000)
    page.get_by_role("button", name="Copy").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("chat on") and "FAILED" in copied and "SECRET" not in copied


@pytest.mark.parametrize("given", ["address", "files"])
def test_the_benchmark_page_gives_wllama_a_split_model_in_pieces(
    webmoe, engine_folder, tmp_path, monkeypatch, page, given
):
    monkeypatch.setattr(publish, "PIECE_BYTES", 100_000)
    publish.publish(engine_folder, tmp_path / "site", str(split(chat_model().path, tmp_path)[0]))
    pieces = sorted(tmp_path.glob("site/models/*/*"), reverse=True)
    with serving(file_app({"": tmp_path / "site"})) as host:
        page.goto(f"{host}bench/")
        if given == "files":
            page.get_by_label("a file on this computer").set_input_files(pieces)
        page.get_by_label("webmoe", exact=True).uncheck()
        for label in ("Page load", "Reading 512"):
            page.get_by_label(label).uncheck()
        page.get_by_role("button", name="Measure").click()
        page.get_by_text("Done, on").wait_for(timeout=120_000)
    assert "-00001-of-" not in pieces[0].name and ".part" in pieces[0].name
    assert "tokens/s" in page.get_by_role("table").text_content()


@pytest.mark.parametrize("letters", [2, 3, 4])
@pytest.mark.parametrize("warm_up_tokens", [32, 512])
def test_long_prompts_fit_the_context(serve_file, page, letters, warm_up_tokens):
    """A random model's tokens are a few letters each, so its words vary in length."""
    lengths = """async ([letters, warmUpTokens]) => {
      const { Bench, MEASURES } = await import(location.href);
      const lengths = [];
      const answer = async ({ prompt, max_tokens }) => {
        const promptTokens = prompt.match(RegExp(` ?\\\\S{1,${letters}}`, "g")).length;
        lengths.push(promptTokens + max_tokens);
        return { value: 100, promptTokens };
      };
      const runner = { contextTokens: 4096, settle() {}, decode: answer, prefill: answer };
      const bench = new Bench(runner, 3);
      await bench.warmUp(warmUpTokens);
      for (const name of ["prefill-512", "prefill-4096", "decode-long"]) {
        await MEASURES[name].run(bench);
      }
      return lengths.slice(-6);
    }"""
    page.goto(serve_file(WEB / "bench" / "measures.js"))
    found = page.evaluate(lengths, [letters, warm_up_tokens])
    assert min(found) > 3000 and max(found) <= 4096, found
