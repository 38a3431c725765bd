"""Makes sense of what people paste or pick: addresses, Hub names, and the names of split files."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, quote, unquote, urljoin, urlsplit, urlunsplit

from webmoe.errors import WebmoeError

HUB = "https://huggingface.co"
MAX_FILES = 512

_SPLIT = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)  # llama.cpp's gguf-split
_PIECE = re.compile(r"(?<=\.gguf)\.part(\d{1,5})of(\d{1,5})$", re.IGNORECASE)  # cut anywhere
HUB_PREFIX = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/|hf://", re.I)
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(?::[\w.-]+)?/?")
_HUB_PATH = re.compile(
    r"(?P<repository>[\w.-]+/[\w.-]+)(?::(?P<variant>[\w.-]+))?"
    r"(?:/(?:blob|resolve|raw|tree)/(?P<revision>refs/\w+/[^/]+|[^/]+))?(?:/(?P<path>.*))?"
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_IMMUTABLE = re.compile(r"/sha256-[0-9a-f]{16,}/|/resolve/[0-9a-f]{40}/")


@dataclass(frozen=True)
class Repository:
    """A place on the Hub that may hold several models."""

    name: str
    revision: str = "main"
    folder: str = ""
    variant: str = ""  # such as Q4_K_M

    def url(self, hub: str, path: str = "") -> str:
        return f"{hub}/{self.name}/resolve/{quote(self.revision, safe='')}/{quote(path)}"


def parse_source(pasted: str, base_url: str, hub: str = HUB) -> str | Repository:
    """The URL of a file, in one spelling however it was typed, or a repository to look in."""
    text = pasted.strip(" \t\r\n\ufeff\u200b\u00a0\"'`<>“”‘’")
    text = HUB_PREFIX.sub(f"{hub}/", text, count=1) if HUB_PREFIX.match(text) else text
    if _HUB_NAME.fullmatch(text) and not is_model_file(text.partition(":")[0]):
        text = f"{hub}/{text}"
    try:
        url = urlsplit(text if "://" in text else urljoin(base_url, text))
    except ValueError:
        raise _not_an_address(pasted) from None
    if not text or url.scheme not in ("http", "https") or not url.hostname or url.username:
        raise _not_an_address(pasted)
    if (page := f"{url.scheme}://{url.netloc}{url.path}").startswith(f"{hub}/"):
        return _on_hub(pasted, hub, unquote(page.removeprefix(hub)).strip("/"), url.query)
    if base_url.startswith("https:") and url.scheme == "http" and url.hostname not in _LOOPBACK:
        raise WebmoeError(
            "bad-source",
            f"Browsers do not let an https page read from http://{url.netloc}. Use an https "
            "address, or download the file and open it from your disk.",
        )
    path = quote(url.path, safe="/%!$&'()*+,;=:@")
    return urlunsplit((url.scheme, url.netloc.lower(), path, url.query, ""))


def _on_hub(pasted: str, hub: str, path: str, query: str) -> str | Repository:
    if not (match := _HUB_PATH.fullmatch(path)):
        raise _not_an_address(pasted)
    inside = parse_qs(query).get("show_file_info", [match["path"] or ""])[0]
    repository = Repository(
        match["repository"].removesuffix(".git"),
        match["revision"] or "main",
        inside if "/tree/" in path else "",
        match["variant"] or "",
    )
    return repository.url(hub, inside) if is_model_file(inside) else repository


def _not_an_address(pasted: str) -> WebmoeError:
    return WebmoeError(
        "bad-source",
        f"{pasted!r:.120} is not the address of a model. Give the http(s) URL of a .gguf file "
        "(with no password in it) or a Hub name such as owner/model-GGUF. For a file on this "
        "computer, use the file picker.",
    )


def is_model_file(name: str) -> bool:
    return without_piece(name).lower().endswith(".gguf")


def is_immutable(url: str) -> bool:
    """Whether the address names the content, so that the file behind it cannot change."""
    return bool(_IMMUTABLE.search(urlsplit(url).path))


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2]) or url


def without_piece(name: str) -> str:
    return _PIECE.sub("", name)


def model_name(name: str) -> str:
    """What all the files of one model have in common."""
    return re.sub(r"(?i)\.gguf$", "", _SPLIT.sub("", without_piece(name)))


def siblings(url: str) -> list[str]:
    """All the files of the model that `url` is one file of, in order.

    No name tells how the other parts of a split model are cut, so each must have as many pieces.
    """
    path, mark, query = url.partition("?")
    part, piece = _SPLIT.search(without_piece(path)), _PIECE.search(path)
    matches = [match for match in (part, piece) if match]
    if not 1 <= (count := math.prod(int(match[2]) for match in matches)) <= MAX_FILES:
        raise WebmoeError(
            "bad-source", f"{file_name(url)} names {count} parts; the limit is {MAX_FILES}."
        )
    paths = [path]
    for match in matches:
        width = len(match[1]) if match[1].startswith("0") else 1
        paths = [
            f"{each[: match.start(1)]}{number:0{width}}{each[match.end(1) :]}"
            for each in paths
            for number in range(1, int(match[2]) + 1)
        ]
    return [each + mark + query for each in paths]


def group_pieces(names: Sequence[str]) -> list[list[int]]:
    """For each GGUF file, the indices of the names that make it, in order. Usually one each."""
    groups: dict[str | int, list[tuple[int, int, int]]] = {}
    for index, name in enumerate(names):
        match = _PIECE.search(name)
        entry = (int(match[1]), int(match[2]), index) if match else (1, 1, index)
        groups.setdefault(without_piece(name) if match else index, []).append(entry)
    for pieces in groups.values():
        pieces.sort()
        _, count, index = pieces[0]
        if [number for number, _, _ in pieces] != list(range(1, count + 1)):
            raise WebmoeError(
                "missing-part",
                f"{names[index]} is one of {count} files that make a model. "
                f"Choose all {count} together, each once.",
            )
    return [[index for _, _, index in pieces] for pieces in groups.values()]
