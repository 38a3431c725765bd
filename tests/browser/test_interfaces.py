"""Each example, as it stands in examples/, with the site and the model on other origins."""

import hashlib
import json
import shutil
import subprocess

import pytest

from bundler.site import NUMPY_VERSION, build_extras
from bundler.tools import NODE_MODULES, ROOT, pyodide_wheel
from harness.chat_model import chat_model
from harness.node_tools import check_types, run_tool
from harness.servers import serving
from page.pages_host import PagesHost
from webmoe.cli.server import file_app


@pytest.fixture(scope="module")
def host(engine_folder):
    build_extras(engine_folder)
    host = PagesHost()
    host.sites = {"site": engine_folder, "models": chat_model().path.parent}
    with serving(host.app) as url:
        yield url


@pytest.fixture
def copy_example(host, tmp_path):
    def copy(name):
        for source in (ROOT / "examples" / name).glob("*.*"):
            text = source.read_text().replace("https://site.example/", f"{host}site/")
            text = text.replace("https://models.example/model.gguf", f"{host}models/chat.gguf")
            (tmp_path / source.name).write_text(text)
        return tmp_path

    return copy


@pytest.fixture
def output_of(page):
    def run(folder):
        page.on("console", lambda message: print(message.text))
        page.on("pageerror", lambda error: page.evaluate(SHOW, str(error)))
        with serving(file_app({"app": folder})) as url:
            page.goto(f"{url}app/")
            output = page.locator("output:not(:empty)").text_content(timeout=90_000)
        print(output)
        return output

    return run


SHOW = "(text) => document.querySelector('output').append(text)"


def vite_build(folder, site):
    """As after `webmoe build public/webmoe && npm install ./public/webmoe openai`."""
    shutil.copytree(site, folder / "public" / "webmoe")
    (folder / "node_modules").mkdir()
    (folder / "node_modules" / "webmoe").symlink_to(folder / "public" / "webmoe")
    (folder / "node_modules" / "openai").symlink_to(NODE_MODULES / "openai")
    run_tool(folder, "vite", "build", "--base=./")
    return folder / "dist"


def has_readers(page):
    """The engine works without them, only more slowly. One that fails to start is ended."""
    listening = "self.name === 'webmoe reader' && Boolean(self.onmessage)"
    return any(worker.evaluate(listening) for worker in page.workers)


def test_a_plain_page_on_another_origin(page, copy_example, output_of):
    assert output_of(copy_example("page")) == chat_model().reply
    assert has_readers(page)


def test_a_typed_vite_app_with_code_for_webllm(copy_example, output_of, engine_folder):
    folder = copy_example("vite")
    built = vite_build(folder, engine_folder)
    check_types(folder)
    assert output_of(built) == f"{chat_model().reply}\n32 tokens"


def test_the_openai_client_aborts_streams_and_calls_a_tool(copy_example, output_of, engine_folder):
    seen = json.loads(output_of(vite_build(copy_example("openai-client"), engine_folder)))
    assert seen["chunksBeforeStop"] == 1
    assert seen["reply"] == chat_model().reply
    assert seen["call"]["name"] == "light_on"
    assert json.loads(seen["call"]["arguments"]) in ({"room": "kitchen"}, {"room": "hall"})


def test_the_wheel_in_a_stock_pyodide(copy_example, output_of):
    folder = copy_example("python")
    stock = shutil.copytree(NODE_MODULES / "pyodide", folder / "pyodide")
    # npm's Pyodide leaves out the packages of a release, so their builds from PyPI stand in.
    lock = json.loads((stock / "pyodide-lock.json").read_text())
    versions = {"micropip": lock["packages"]["micropip"]["version"], "numpy": NUMPY_VERSION}
    for name, version in versions.items():
        wheel = pyodide_wheel(name, version)
        shutil.copy(wheel, stock)
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        lock["packages"][name] |= {"file_name": wheel.name, "version": version, "sha256": digest}
    (stock / "pyodide-lock.json").write_text(json.dumps(lock))

    assert json.loads(output_of(folder)) == {
        "reply": chat_model().reply,
        "likeliest_last_token": chat_model().tokens[-1],
        "first_token_experts": chat_model().first_token_experts,
    }


def test_importing_on_a_server_does_no_harm(engine_folder):
    script = """
        const before = Object.keys(globalThis).join();
        const { load } = await import("./webmoe.js");
        const { code } = await load("model.gguf").catch((error) => error);
        console.log(code, before === Object.keys(globalThis).join());
    """
    command = ["node", "--input-type=module", "--eval", script]
    done = subprocess.run(command, cwd=engine_folder, capture_output=True, text=True, timeout=30)
    assert (done.stdout, done.stderr) == ("no-webgpu true\n", "")
