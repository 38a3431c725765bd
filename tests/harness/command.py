"""Runs the `webmoe` command of this checkout as a user would: in a process of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "py"


class Command:
    def __init__(self, program=(sys.executable, "-m", "webmoe.cli"), **settings):
        self.program = program
        self.environment = os.environ | {"PYTHONPATH": str(SOURCE)}
        self.environment |= {name: str(value) for name, value in settings.items()}

    def run(self, *arguments, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=300, **options
        )

    @contextmanager
    def serving(self, *arguments):
        """Gives the site's URL, and the lines printed after it."""
        command = [*self.program, "serve", "--no-open", "--port=0", *map(str, arguments)]
        process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        with process:
            try:
                yield re.search(r"http://\S+", process.stdout.readline())[0], process.stdout
            finally:
                process.terminate()
