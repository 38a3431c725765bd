"""The command line, as far as it needs no browser. A few files stand in for the built site."""

import asyncio
import json
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from gguf import GGUFWriter

import tiny
from bundler.tools import ROOT
from gguf_samples import finish
from harness.command import Command
from webmoe.cli import publish as publishing
from webmoe.cli.bench import Benchmark, Measure, Run
from webmoe.cli.locations import parse_hub_id
from webmoe.cli.models import LocalModel, find_model
from webmoe.cli.terminal import show
from webmoe.errors import WebmoeError


def small_gguf():
    with tempfile.NamedTemporaryFile() as file:
        writer = GGUFWriter(file.name, "llama")
        writer.add_tokenizer_model("llama")
        writer.add_description("A header that is longer than a piece. " * 30)
        writer.add_tensor("values", np.random.default_rng(0).random(320, np.float32))
        finish(writer)
        return file.read()


CONTENT = small_gguf()
OPENER = build_opener(ProxyHandler({}))


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "site"
    (folder / "engine-1").mkdir(parents=True)
    for name in ("index.html", "webmoe.js", "engine-1/worker.js"):
        (folder / name).write_text(name)
    return folder


@pytest.fixture
def webmoe(site, tmp_path):
    return Command(WEBMOE_SITE=site, WEBMOE_CACHE=tmp_path / "cache")


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "my model #1 é.gguf"
    path.write_bytes(CONTENT)
    return path


def get(url, **headers):
    try:
        with OPENER.open(Request(url, headers=headers)) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, None


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_serve_offers_the_page_and_its_model_and_nothing_else(webmoe, model):
    model.with_name("private.txt").write_text("private")
    with webmoe.serving(model) as (url, printed):
        description = json.loads(get(f"{url}site.json")[1])
        model_url = url + description["model"]["url"]
        assert get(url) == (200, b"index.html")
        assert description["served"] and description["model"]["sizeBytes"] == len(CONTENT)
        assert get(model_url, Range="bytes=100-199") == (206, CONTENT[100:200])
        assert get(f"{url}models/private.txt")[0] == get(f"{url}%2e%2e/private.txt")[0] == 404
        assert get(model_url, Host="rebound.example")[0] == 403
        command = next(line for line in printed if "--enable-unsafe-webgpu" in line)
        hint = next(line for line in printed if " ask " in line)
    assert shlex.split(command)[-1] == url and shlex.split(hint)[-2:] == ["--model", str(model)]


def test_a_folder_typed_without_its_slash_gets_one(webmoe, site, model):
    (site / "bench").mkdir()
    (site / "bench/index.html").touch()
    with webmoe.serving(model) as (url, _), OPENER.open(f"{url}bench") as response:
        assert response.url == f"{url}bench/"


def test_a_port_in_use_is_named(webmoe, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = webmoe.run("serve", model, "--port", taken.getsockname()[1])
    assert done.returncode == 1
    assert "is in use. Choose another with --port." in done.stderr


def test_a_missing_browser_is_named_with_its_install_command(site, model):
    done = Command(WEBMOE_SITE=site, WEBMOE_BROWSER="absent").run("ask", "Hi", "--model", model)
    assert done.returncode == 1
    assert "apt-get install chromium" in done.stderr and "Traceback" not in done.stderr


def write_parts(folder):
    """Three, of which the first is the shortest."""
    writer = GGUFWriter(folder / "m.gguf", "llama", split_max_tensors=1)
    writer.add_tokenizer_model("llama")
    for size in (10, 900, 300):
        writer.add_tensor(f"values.{size}", np.arange(size, dtype=np.float32))
    finish(writer)
    return sorted(folder.glob("m-*.gguf"))


def test_what_a_browser_would_refuse_is_not_published(site, tmp_path):
    alone = write_parts(tmp_path)[0].rename(tmp_path / "alone.gguf")
    finish(GGUFWriter(foreign := tmp_path / "foreign.gguf", "bert"))
    finish(GGUFWriter(wordless := tmp_path / "wordless.gguf", "llama"))
    assert find_model(str(foreign)).files == (foreign,)  # wllama can still be timed on it
    causes = {alone: "part 2 is missing", foreign: "architecture is 'bert'", wordless: "tokenizer"}
    for file, cause in causes.items():
        with pytest.raises(WebmoeError, match=cause):
            publishing.publish(site, tmp_path / "out", str(file))


def test_a_published_site_is_refused_as_the_one_to_publish(webmoe, tmp_path):
    assert webmoe.run("build", tmp_path / "out").returncode == 0
    webmoe.environment["WEBMOE_SITE"] = str(tmp_path / "out")
    done = webmoe.run("build", tmp_path / "again")
    assert done.returncode == 1 and "Unset WEBMOE_SITE" in done.stderr


def test_any_part_of_a_split_model_finds_the_others(tmp_path):
    parts = write_parts(tmp_path)
    assert list(find_model(str(parts[1])).files) == parts
    parts[2].unlink()
    with pytest.raises(WebmoeError, match=parts[2].name):
        find_model(str(parts[0]))


def test_a_file_that_is_not_gguf_is_refused(model):
    model.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(WebmoeError, match="git lfs pull"):
        find_model(str(model))


def test_a_file_that_is_cut_short_is_not_published(site, model, tmp_path):
    model.write_bytes(CONTENT[:-100])
    with pytest.raises(WebmoeError, match="cut short"):
        publishing.publish(site, tmp_path / "out", str(model))
    assert not (tmp_path / "out").exists()


def test_a_path_is_read_as_people_type_it(webmoe, model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert find_model(f"~/{model.name}").files == find_model(model.as_uri()).files == (model,)
    webmoe.environment["HOME"] = str(tmp_path)
    assert webmoe.run("build", "~/out", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/index.html").exists()


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("owner/model-GGUF:Q4_K_M", "download it"),
        ("https://example.org/model.gguf", "download it"),
        ("https://example.org/model.gguf?download=true", "download it"),
        ("hf.co/owner/model/blob/main/model.gguf", "download it"),
        ("www.huggingface.co/owner/model/blob/main/model.gguf", "download it"),
        ("", "is not a file"),
        ("file:///a%00b.gguf", "no path may hold"),
        ("~no-such-user/model.gguf", "Cannot read ~no-such-user/model.gguf"),
        (".", "such as .*my model"),
    ],
)
def test_what_is_no_model_is_refused_with_the_way_out(model, monkeypatch, capsys, argument, cause):
    monkeypatch.chdir(model.parent)
    with pytest.raises(WebmoeError, match=cause):
        find_model(argument)
    assert "Converting" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "cause"), [("--gpu-memory=inf", "infinite"), (f"--seed={2**53 + 1}", "--seed")]
)
def test_a_number_that_a_browser_cannot_take_is_refused(site, model, option, cause):
    webmoe = Command(WEBMOE_SITE=site, WEBMOE_BROWSER=sys.executable)
    done = webmoe.run("ask", "Hi", "--model", model, option)
    assert done.returncode and cause in done.stderr


@pytest.mark.parametrize("name", ["absent/out.json", "site"])
def test_bench_finds_out_first_that_it_cannot_write(site, model, tmp_path, name):
    webmoe = Command(WEBMOE_SITE=site, WEBMOE_BROWSER=sys.executable)
    done = webmoe.run("bench", "--model", model, "--out", out := tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "") and str(out) in done.stderr


@pytest.mark.parametrize("prefix", ["", "hf.co/", "hf://", "https://www.huggingface.co/"])
def test_a_hub_id_is_found_in_its_address(prefix):
    assert parse_hub_id(f"{prefix}owner/Name-1.5B/tree/main") == "owner/Name-1.5B"


def test_a_checkpoint_in_the_hubs_cache_has_its_repositorys_name(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBMOE_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "models--acme--tiny-moe" / "snapshots" / ("a1" * 20)
    shutil.copytree(tiny.build("mixtral").checkpoint, folder)
    assert find_model(str(folder)).name == "tiny-moe"


def test_a_checkpoint_is_converted_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBMOE_CACHE", str(tmp_path / "cache"))
    checkpoint = shutil.copytree(tiny.build("mixtral").checkpoint, tmp_path / "checkpoint")
    (first,) = find_model(str(checkpoint)).files
    written_at = first.stat().st_mtime_ns
    assert find_model(f"{checkpoint}/").files == (first,)
    assert first.stat().st_mtime_ns == written_at
    (checkpoint / "model.safetensors").touch()
    assert find_model(str(checkpoint)).files != (first,)


def test_build_cuts_the_model_into_pieces_that_join_again(site, model, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "PIECE_BYTES", 1000)
    publishing.publish(site, tmp_path / "out", str(model))
    url = json.loads((tmp_path / "out/site.json").read_text())["model"]["url"]
    pieces = sorted((tmp_path / "out" / unquote(url)).parent.iterdir())
    assert [piece.name for piece in pieces] == [f"{model.name}.part{n}of3" for n in (1, 2, 3)]
    assert b"".join(piece.read_bytes() for piece in pieces) == CONTENT
    assert list(find_model(str(pieces[1])).files) == pieces


def published_files(site, argument):
    publishing.publish(site, out := site.with_name("out"), str(argument))
    url = json.loads((out / "site.json").read_text())["model"]["url"]
    files = list(find_model(str(out / unquote(url))).files)
    assert files == sorted(out.glob("models/*/*"))
    assert max(file.stat().st_size for file in files) <= publishing.PIECE_BYTES
    return files


def test_the_first_piece_of_a_built_split_model_leads_to_all(site, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "PIECE_BYTES", 1000)
    parts = write_parts(tmp_path)
    files = published_files(site, parts[1])
    assert b"".join(map(Path.read_bytes, files)) == b"".join(map(Path.read_bytes, parts))


def test_build_cuts_large_pieces_anew(site, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "PIECE_BYTES", 1000)
    (tmp_path / "m.gguf.part1of2").write_bytes(CONTENT[:1500])
    (tmp_path / "m.gguf.part2of2").write_bytes(CONTENT[1500:])
    files = published_files(site, tmp_path / "m.gguf.part1of2")
    assert b"".join(file.read_bytes() for file in files) == CONTENT


def test_build_refuses_more_pieces_than_the_engine_reads(site, model, tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "PIECE_BYTES", 2)
    with pytest.raises(WebmoeError, match="the limit is 512"):
        publishing.publish(site, tmp_path / "out", str(model))
    assert not any(tmp_path.glob("out/*"))


@pytest.mark.parametrize(("limit_bytes", "warns"), [(2000, True), (3000, False)])
def test_build_says_when_pages_is_too_small(site, model, monkeypatch, capsys, limit_bytes, warns):
    monkeypatch.setattr(publishing, "PAGES_LIMIT_BYTES", limit_bytes)
    publishing.publish(site, site.with_name("out"), str(model))
    assert ("GitHub Pages" in capsys.readouterr().err) == warns


def test_a_second_build_replaces_only_what_the_first_wrote(webmoe, site, model, tmp_path):
    out = tmp_path / "out"
    assert webmoe.run("build", out, "--model", model).returncode == 0
    (out / "CNAME").write_text("mine")
    (site / "engine-1").rename(site / "engine-2")
    assert webmoe.run("build", out).returncode == 0
    added = {"CNAME", "site.json", ".nojekyll", publishing.MANIFEST}
    assert files_in(out) == files_in(site) | added
    assert not (out / "models").exists()


def test_build_leaves_a_folder_of_other_files_alone(site, tmp_path):
    before = files_in(tmp_path)
    with pytest.raises(WebmoeError, match="not an earlier build"):
        publishing.publish(site, tmp_path, None)
    assert files_in(tmp_path) == before


def test_a_model_cannot_steer_the_terminal(capsys):
    show("a\tb\r\n\x1b[2J\x9b\x07é")
    assert capsys.readouterr().out == "a\tb\n\\x1b[2J\\x9b\\x07é\n"


def test_a_run_takes_json_and_plain_settings():
    run = Run.parse('webmoe:expertSlots=50%,gpuFeatures=["f16","dot"],gpuMemory=4e9')
    assert run.settings == {"expertSlots": "50%", "gpuFeatures": ["f16", "dot"], "gpuMemory": 4e9}


@pytest.mark.parametrize("label", ["webllm", "webmoe:fast"])
def test_a_malformed_run_is_refused(label):
    with pytest.raises(WebmoeError, match=label):
        Run.parse(label)


def test_a_limit_that_a_browsers_timer_cannot_hold_is_refused(site):
    done = Command(WEBMOE_SITE=site, WEBMOE_BROWSER="absent").run("bench", "--limit=1e9")
    assert done.returncode == 2 and "--limit" in done.stderr


@pytest.mark.parametrize("values", [[7], [400, 700], [9, 1, 2]])
def test_a_figure_is_the_median_of_its_runs(values):
    script = f"""
        const {{ median }} = await import("{(ROOT / "web/bench/measures.js").as_uri()}");
        const values = {values};
        const sample = () => ({{ part: values.at(-1), value: values.pop() }});
        const figure = await median("ms", values.length, sample);
        console.log(figure.value, figure.part);"""
    printed = subprocess.check_output(["node", "--input-type=module", "--eval", script])
    value, detail = map(float, printed.split())
    assert value == statistics.median(values) >= detail


def test_models_of_one_name_are_not_compared_with_each_other(site, monkeypatch):
    rivals = []

    @asynccontextmanager
    async def drive(browser, mounts, page, job):
        async def events():
            yield {"result": job["labels"], "text": ""}

        rivals.append([result["run"] for result in job["earlier"]])
        yield events()

    async def measure():
        models = [LocalModel("model", (Path(folder, "model.gguf"),)) for folder in "ab"]
        runs = [Run.parse("wllama"), Run.parse("webmoe")]
        async for _ in Benchmark("", site, 1, 9).measure_all(models, runs, [Measure.DECODE]):
            pass

    monkeypatch.setattr("webmoe.cli.bench.drive", drive)
    asyncio.run(measure())
    assert rivals == [[], ["wllama"], [], ["wllama"]]


def test_a_benchmark_with_nothing_to_measure_is_refused(site):
    steps = Benchmark("", site, 1, 1).measure_all([], [Run.parse("wllama")], [Measure.BANDWIDTH])
    with pytest.raises(WebmoeError, match="--run webmoe"):
        asyncio.run(anext(steps))
