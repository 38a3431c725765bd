"""Each kernel by itself, against NumPy. engine_cases.py lists the checks."""

import pytest

from engine_cases import KERNEL_CASES, Case


@pytest.mark.parametrize("case", KERNEL_CASES, ids=Case.id)
def test_kernel(run_case, case):
    run_case(case)
