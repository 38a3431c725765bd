"""The one error family: a code for programs, and a message that names the cause and the way out."""


class WebmoeError(Exception):
    """Any failure that webmoe can explain. docs/errors.md lists the codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class ParameterError(WebmoeError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__("bad-parameter", f"{name} {cause}.")
        self.param = name  # as in OpenAI's errors


def unloaded() -> WebmoeError:
    return WebmoeError("unloaded", "This engine was unloaded. Load the model again.")
