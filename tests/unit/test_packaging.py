"""The last commit, installed from its Git URL into a folder outside the checkout."""

import os
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from bundler.tools import ROOT
from harness.command import Command


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    options = ["--quiet", "--no-deps", "--no-build-isolation", f"--target={folder}"]
    command = [sys.executable, "-m", "pip", "install", *options, f"git+{ROOT.as_uri()}"]
    subprocess.run(command, check=True)
    return folder


def test_serve_works_without_node(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WEBMOE_SITE", raising=False)
    (tmp_path / "m.gguf").write_bytes(b"GGUF\3" + bytes(19))  # version 3, and nothing in it
    webmoe = Command([installed / "bin" / "webmoe"], PYTHONPATH=installed, PATH=os.devnull)
    with webmoe.serving("m.gguf") as (url, _):
        opener = build_opener(ProxyHandler({}))
        assert b"<title>webmoe</title>" in opener.open(url).read()
        notices = opener.open(f"{url}NOTICES.txt").read().decode()
    for name in ("webmoe", "pyodide", "numpy", "@wllama/wllama", "preact", "katex"):
        assert f"=\n{name}" in notices


def test_the_package_holds_what_a_stock_pyodide_needs(installed):
    for source, folder in [(ROOT / "wgsl", "wgsl"), (ROOT / "web" / "runtime", "runtime")]:
        for path in source.glob("*.*"):
            assert (installed / "webmoe" / folder / path.name).exists()
