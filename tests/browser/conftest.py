"""Runs the cases of engine_cases.py, on whichever adapter the browser has."""

import pytest

import engine_files


@pytest.fixture(scope="module")
def run_case(pyodide, mounts, tmp_path_factory):
    folder = mounts["engine-files"] = tmp_path_factory.mktemp("engine")

    def run(case):
        engine_files.write(case.file, folder)
        pyodide.call("checks.engines:configure", "/engine-files/", {})
        pyodide.call(case.target, *case.arguments, timeout=400)

    yield run
    pyodide.call("checks.engines:configure", None, {})
