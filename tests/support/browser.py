"""A page in a real Chromium."""

import shutil
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

PHONE = {
    "viewport": {"width": 390, "height": 800},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@contextmanager
def open_page(browser, url, tolerate=(), **options):
    """Fails on a request to another origin, and on a console error with no text in `tolerate`.

    `options` are those of Playwright's `new_context`, such as PHONE.
    """
    faults = []

    def check_message(message):
        if message.type == "error" and not any(text in message.text for text in tolerate):
            faults.append(f"{message.text} ({message.location['url']})")

    def check_request(request):
        if urlsplit(request.url)[:2] != urlsplit(url)[:2]:
            faults.append(f"asked for {request.url}")

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
        page.on("request", check_request)
        page.goto(url)
        try:
            yield page
        finally:
            assert not faults, faults


def wait_until_drawn(page):
    """Until every part of the page shows what it last asked for."""
    page.wait_for_selector("body[aria-busy=false]", state="attached")


@contextmanager
def serving(app):
    """Yields the URL of `app`, on a free port."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()
