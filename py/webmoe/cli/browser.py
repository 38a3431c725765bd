"""Finds Chromium, and knows the flags that turn WebGPU on."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from webmoe.errors import WebmoeError

BROWSER_SETTING = "WEBMOE_BROWSER"
BROWSER_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)
LINUX_GPU_DEVICES = ("dri/renderD*", "nvidiactl")
QUIET_FLAGS = (
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # The address bar's two pop-ups cost over a second of processor time for each window. The
    # rest are background services: this flag replaces Playwright's, which turns them off.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
)
# Workgroup memory is then zeroed by a loop. SwiftShader's own way is 40% of a model's compiling.
SOFTWARE_FLAGS = ("--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",)


def find_browser(choice: str | None = None) -> str:
    """The path of `choice`, or of the browser in the setting, or of the first one installed."""
    choice = choice or os.environ.get(BROWSER_SETTING)
    for name in [choice] if choice else BROWSER_NAMES:
        if path := shutil.which(name):
            return path
    cause = f"{choice!r} is not a program." if choice else "No Chromium or Chrome was found."
    raise WebmoeError(
        "no-browser",
        f"{cause} Install one (Debian: sudo apt-get install chromium; macOS: brew install --cask "
        f"google-chrome), or set {BROWSER_SETTING} to its path.",
    )


def start_command(url: str) -> str:
    """The line that opens `url` in a browser with WebGPU on."""
    try:
        program = find_browser()
    except WebmoeError:
        program = BROWSER_NAMES[0]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([program, *webgpu_flags(), url])


def headless_flags() -> list[str]:
    """Without a window, Chromium leaves the GPU alone unless it is told otherwise."""
    if sys.platform != "linux":
        return ["--headless", "--enable-gpu"]
    if any(any(Path("/dev").glob(pattern)) for pattern in LINUX_GPU_DEVICES):
        return ["--headless", "--enable-gpu", "--use-angle=vulkan", "--disable-vulkan-surface"]
    # Told to use a GPU that is not there, it offers no adapter, or hangs.
    return ["--headless", *SOFTWARE_FLAGS]


def webgpu_flags() -> list[str]:
    """WebGPU on the real GPU where there is one, and on the software adapter where not."""
    flags = ["--enable-unsafe-webgpu"]
    if sys.platform == "linux":
        flags.append("--enable-features=Vulkan")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    return flags
