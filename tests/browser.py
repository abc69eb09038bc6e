"""A headless Chromium page for tests, which skip where there is no browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from programs import require

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium_page(width=1280, height=800):
    """Yield a Playwright page on the Chromium found on PATH."""
    executable = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=QUIET)
        try:
            yield browser.new_page(viewport={"width": width, "height": height})
        finally:
            browser.close()
