"""Runs the programs that npm installs."""

import subprocess

from bundler.tools import NODE_MODULES


def run_tool(folder, name, *arguments):
    subprocess.run([NODE_MODULES / ".bin" / name, *arguments], cwd=folder, check=True)


def check_types(folder):
    """Of the main.ts in `folder`."""
    options = "--noEmit --strict --target es2022 --module esnext --moduleResolution bundler"
    run_tool(folder, "tsc", "main.ts", *options.split())
