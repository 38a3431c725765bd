"""llama.cpp's programs, as a second reader of the files that the converter writes."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest


def program(name):
    """From the folder in WEBMOE_LLAMA_BIN, or else from PATH. Without it the test is skipped."""
    path = shutil.which(name, path=os.environ.get("WEBMOE_LLAMA_BIN"))
    return path or pytest.skip(f"{name} is not installed; set WEBMOE_LLAMA_BIN to its folder")


def quantize(source, out, mix, *options):
    command = [program("llama-quantize"), *options, source, out, mix]
    subprocess.run(command, check=True, capture_output=True)
    return out


@contextmanager
def server(model):
    """Yields `post(path, **request)`. Of its programs, only the server takes token ids."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = "--host 127.0.0.1 -c 256 -np 1 -t 1 -fa off -ctk f32 -ctv f32 -fit off --no-warmup"
    command = [program("llama-server"), "-m", model, "--port", str(port), *options.split()]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(path, **request):
        with opener.open(f"http://127.0.0.1:{port}/{path}", json.dumps(request).encode()) as reply:
            return json.load(reply)

    def is_ready():
        with suppress(OSError):
            return post("tokenize", content="")

    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        try:
            while not is_ready():
                if process.poll() is not None:
                    log.seek(0)
                    pytest.fail(f"llama.cpp refused {model}:\n{log.read().decode()[-2000:]}")
                time.sleep(0.02)
            yield post
        finally:
            process.kill()
