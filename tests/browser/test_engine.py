"""The engine's checks, on whichever adapter the browser has. engine_cases.py lists them."""

import pytest

import engine_cases
import engine_files
import tiny


@pytest.fixture(scope="module")
def folder(pyodide, mounts, tmp_path_factory):
    mounts["engine-files"] = tmp_path_factory.mktemp("engine")
    yield mounts["engine-files"]
    pyodide.call("checks.engines:configure", None, {})


@pytest.mark.parametrize("case", engine_cases.CASES, ids=lambda case: case.name.replace(" ", "-"))
def test_engine(pyodide, folder, case):
    engine_files.write(case.file, folder)
    pyodide.call("checks.engines:configure", "/engine-files/", {})
    pyodide.call(case.target, *case.arguments, timeout=400)


def test_every_tiny_model_is_listed():
    assert sorted([*tiny.NAMES, *tiny.EXTRAS]) == sorted(engine_cases.MODELS)
