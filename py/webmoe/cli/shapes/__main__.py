"""`python -m webmoe.cli.shapes SHAPE MIX OUT`. It needs only NumPy and gguf."""

import argparse
import sys

from webmoe.cli.shapes import MIXES, SHAPES, write_random_model
from webmoe.errors import WebmoeError

parser = argparse.ArgumentParser(description="Write a random-weight GGUF in a real model's shape.")
parser.add_argument("shape", choices=SHAPES)
parser.add_argument("mix", choices=MIXES)
parser.add_argument("out")
parser.add_argument("--layers", type=int, help="keep only so many of the first layers")
arguments = parser.parse_args()
try:
    write_random_model(arguments.shape, arguments.out, arguments.mix, layers=arguments.layers)
except WebmoeError as error:
    sys.exit(str(error))
