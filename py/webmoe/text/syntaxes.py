"""The ways that models spell a JSON value."""

from typing import NamedTuple


class Syntax(NamedTuple):
    quote: str = '"'
    escapes: bool = True  # as JSON's, inside strings
    quoted_keys: bool = True
    comma: str = ", "
    colon: str = ": "
    constants: tuple[str, str, str] = ("true", "false", "null")


JSON = Syntax()
PYTHON = Syntax(constants=("True", "False", "None"))
GEMMA = Syntax('<|"|>', escapes=False, quoted_keys=False, comma=",", colon=":")
BARE = Syntax("", escapes=False)  # a string stands as it is; anything else is JSON
