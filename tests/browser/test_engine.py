"""The whole engine, on tiny models. engine_cases.py lists the checks."""

import pytest

import tiny
from engine_cases import ENGINE_CASES, MODELS, Case


@pytest.mark.parametrize("case", ENGINE_CASES, ids=Case.id)
def test_engine(run_case, case):
    run_case(case)


def test_every_tiny_model_is_listed():
    assert sorted([*tiny.NAMES, *tiny.EXTRAS]) == sorted(MODELS)
