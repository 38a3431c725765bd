"""Fixtures for the browser tests of webmoe.weights: two faulty hosts, and tabs that use them."""

import base64
import functools

import pytest
from aiohttp import web

from conftest import Pyodide
from faulty_server import FaultyHost
from gguf_samples import write_sample
from harness.mounts import CHECKS_PAGE
from harness.servers import serving
from webmoe.cli.server import file_app

CHECKS = "checks.store_checks"
BY_A_READER = True  # for `digests`, which then gives None if the reader fails


class Refusal(Exception):
    def __init__(self, details):
        super().__init__(f"{details['code']}: {details['message']}")
        self.details = details


def refused(code, words=""):
    return pytest.raises(Refusal, match=f"^{code}: .*{words}")


def assert_whole(store, model):
    assert store.digests(list(model.arrays)) == model.digests(model.arrays)


def picked(files):
    return {name: base64.b64encode(content).decode() for name, content in files.items()}


class Steps:
    """Each method call runs in the worker: see checks/store_checks.py."""

    def __init__(self, tab, index):
        self._tab, self._index = tab, index

    def __getattr__(self, name):
        def call(*arguments):
            answer = self._tab.call(f"{CHECKS}:step", self._index, name, arguments, timeout=40)
            if "refusal" in answer:
                raise Refusal(answer["refusal"])
            return answer["result"]

        return call


class Tab(Pyodide):
    def __init__(self, context, site):
        super().__init__(context.new_page())
        self.page.on("console", lambda message: print(message.text))
        self.page.goto(site + CHECKS_PAGE)
        self.cache = Steps(self, None)

    def open(self, source, **options):
        store = Steps(self, self.call(f"{CHECKS}:new_session"))
        store.facts = store.open(source, options)
        return store

    def load(self, source, **options):
        store = self.open(source, **options)
        store.prepare()
        return store

    def download(self, source, **options):
        """Fills the cache, and leaves nothing open."""
        store = self.load(source, **options)
        store.start_download()
        assert store.until_loaded()["state"] == "complete"
        store.close()

    def tamper(self, *arguments):
        self.call(f"{CHECKS}:tamper", *arguments)

    def forget(self):
        self.call(f"{CHECKS}:close_all")
        self.call(f"{CHECKS}:clear_cache")

    def run_in_worker(self, script):
        self.call(f"{CHECKS}:close_all")  # waits for the worker to start
        return self.page.workers[0].evaluate(script)


@pytest.fixture(scope="session")
def hosts(mounts):
    home, away = FaultyHost(), FaultyHost()
    with (
        serving(home.add_to(file_app(mounts))) as home.url,
        serving(away.add_to(web.Application())) as away.url,
    ):
        yield home, away


@pytest.fixture
def home(hosts):
    """The host of the page itself."""
    hosts[0].reset()
    return hosts[0]


@pytest.fixture
def away(hosts):
    """Another origin."""
    hosts[1].reset()
    return hosts[1]


@pytest.fixture(scope="session")
def first_tab(browser, hosts):
    context = browser.new_context()
    yield Tab(context, hosts[0].url)
    context.close()


@pytest.fixture
def tab(first_tab):
    """A tab on `home`, with an empty cache."""
    yield first_tab
    first_tab.forget()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return functools.cache(lambda **how: write_sample(tmp_path_factory.mktemp("gguf"), **how))
