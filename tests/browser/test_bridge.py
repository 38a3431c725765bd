import json

import pytest

from harness.mounts import CHECKS_PAGE


def test_dicts_and_lists_become_plain_objects_and_arrays(pyodide):
    value = {"size": 4, "entries": [{"binding": 0}, {"label": "é"}]}
    assert json.loads(pyodide.call("checks.bridge_checks:as_json_text", value)) == value


def test_numpy_loads_on_first_use(pyodide):
    assert pyodide.call("checks.bridge_checks:determinant", [[1, 2], [3, 4]]) == pytest.approx(-2)


def test_a_message_has_nulls_and_typed_arrays(pyodide):
    seen = pyodide.call("checks.bridge_checks:as_message", [[1, 2, 3], [4, 5, 6]])
    assert seen == ["null", ["Float32Array", "Float32Array"]]


def test_workers_from_one_snapshot_draw_different_random_numbers(page, engine_site):
    drawn = set()
    for _ in range(2):
        page.goto(engine_site + CHECKS_PAGE)
        answer = page.evaluate("callCheck('checks.bridge_checks:random_number', '[]', 60)")
        drawn.add(answer["resultJson"])
    assert len(drawn) == 2
