"""The command line, as far as it needs no browser. A few files stand in for the built site."""

import asyncio
import json
import random
import shlex
import shutil
import socket
import statistics
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import tiny
from bundler.tools import ROOT
from harness.command import Command
from webmoe.cli import publish as publishing
from webmoe.cli.bench import Benchmark, Measure, Run
from webmoe.cli.models import LocalModel, find_model
from webmoe.cli.terminal import show
from webmoe.errors import WebmoeError

CONTENT = b"GGUF" + random.Random(0).randbytes(2500)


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
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as response:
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
    assert shlex.split(command)[-1] == url


def test_a_port_in_use_is_named(webmoe, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = webmoe.run("serve", model, "--port", taken.getsockname()[1])
    assert done.returncode == 1
    assert "is in use. Choose another with --port." in done.stderr


def test_a_missing_browser_is_named_with_its_install_command(site, model):
    done = Command(WEBMOE_SITE=site, WEBMOE_BROWSER="absent").run("ask", "Hi", "--model", model)
    assert done.returncode == 1
    assert "apt-get install chromium" in done.stderr and "Traceback" not in done.stderr


def test_any_part_of_a_split_model_finds_the_others(tmp_path):
    parts = [tmp_path / f"m-0000{number}-of-00003.gguf" for number in (1, 2, 3)]
    for part in parts:
        part.write_bytes(CONTENT)
    assert list(find_model(str(parts[1])).files) == parts
    parts[2].unlink()
    with pytest.raises(WebmoeError, match=parts[2].name):
        find_model(str(parts[0]))


def test_a_file_that_is_not_gguf_is_refused(model):
    model.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(WebmoeError, match="git lfs pull"):
        find_model(str(model))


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
        const figure = await median("ms", values.length, () => ({{ value: values.pop() }}));
        console.log(figure.value);"""
    printed = subprocess.check_output(["node", "--input-type=module", "--eval", script])
    assert float(printed) == statistics.median(values)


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
