"""Writes text that came from a model or its file, which must not steer the terminal."""

import re
import sys
from typing import TextIO

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str, end: str = "\n", file: TextIO | None = None) -> None:
    escaped = CONTROLS.sub(lambda control: repr(control[0])[1:-1], text.replace("\r\n", "\n"))
    print(escaped, end=end, file=file or sys.stdout, flush=True)
