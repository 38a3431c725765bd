import json

import pytest


def test_dicts_and_lists_become_plain_objects_and_arrays(pyodide):
    value = {"size": 4, "entries": [{"binding": 0}, {"label": "é"}]}
    assert json.loads(pyodide.call("checks.bridge_checks:as_json_text", value)) == value


def test_numpy_loads_on_first_use(pyodide):
    assert pyodide.call("checks.bridge_checks:determinant", [[1, 2], [3, 4]]) == pytest.approx(-2)
