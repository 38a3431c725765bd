"""Fixtures that build the site from the working tree, serve it, and call Python inside it."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from bundler.site import build_engine, build_page, build_service_worker
from harness.mounts import CHECKS_PAGE, checks_mounts
from harness.servers import serving
from webmoe.cli.browser import QUIET_FLAGS, SOFTWARE_FLAGS, find_browser
from webmoe.cli.convert.source import cap_hub_timeout
from webmoe.cli.server import file_app

BROWSER = Path(__file__).parent / "browser"
# These take the most time. They start first, so that the two test processes end together.
LONG_FILES = [
    "test_engine",
    "test_real_page",
    "test_kernels",
    "test_with_engine",
    "test_cli_browser",
]


def pytest_sessionstart():
    cap_hub_timeout()  # the oracles download too


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Browser tests go last: once Playwright has started, `asyncio.run` fails in this thread."""
    items.sort(
        key=lambda item: (item.path.is_relative_to(BROWSER), item.path.stem not in LONG_FILES)
    )


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    flags = ["--enable-unsafe-webgpu", *QUIET_FLAGS, *SOFTWARE_FLAGS]
    return {**browser_type_launch_args, "executable_path": find_browser(), "args": flags}


@pytest.fixture(scope="session")
def engine_folder(tmp_path_factory):
    """The built site as far as webmoe.js needs it: without the chat page."""
    folder = tmp_path_factory.mktemp("site")
    build_engine(folder)
    return folder


@pytest.fixture(scope="session")
def site_folder(engine_folder):
    """The whole built site."""
    build_page(engine_folder)
    build_service_worker(engine_folder)
    return engine_folder


@pytest.fixture(scope="session")
def mounts(engine_folder, tmp_path_factory):
    return checks_mounts(engine_folder, tmp_path_factory.mktemp("harness"))


@pytest.fixture(scope="session")
def engine_site(mounts):
    """The URL of `engine_folder`, ending in a slash."""
    with serving(file_app(mounts)) as url:
        yield url


@pytest.fixture(scope="session")
def site(engine_site, site_folder):
    """The same URL, with the chat page built."""
    return engine_site


@pytest.fixture(scope="session")
def serve_file(engine_site, mounts):
    """Gives a file a URL on the site's origin. Its siblings, such as split parts, come along."""

    def serve(path):
        prefix = f"files/{len(mounts)}"
        mounts[prefix] = Path(path).parent
        return f"{engine_site}{prefix}/{quote(Path(path).name)}"

    return serve


class Pyodide:
    """A worker that holds the packages `webmoe` and `checks`."""

    def __init__(self, page):
        self.page = page

    def call(self, target, *arguments, timeout=180):
        """Calls or awaits "module:function". Arguments and result travel as JSON."""
        call = [target, json.dumps(arguments), timeout]
        answer = self.page.evaluate("(call) => callCheck(...call)", call)
        if "error" in answer:
            pytest.fail(f"{target} failed in the browser:\n{answer['error']}", pytrace=False)
        return json.loads(answer["resultJson"])


@pytest.fixture(scope="session")
def pyodide(browser, engine_site):
    page = browser.new_page()
    page.on("console", lambda message: print(message.text))
    page.goto(engine_site + CHECKS_PAGE)
    yield Pyodide(page)
    page.close()
