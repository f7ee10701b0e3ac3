"""Headless Chromium that stays on loopback, WebRTC included, and ways to work the dashboard in it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.dashboard import FRAME_SIZE, wait_until

expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--allow-loopback-in-peer-connection",
    "--disable-features=WebRtcHideLocalIpsWithMdns",  # or it announces names by multicast
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)


@contextmanager
def new_page(browser, **options):
    """Fails the test on a script error or a breach of the content security policy."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


def log_in(page, site):
    page.goto(site.trust.login_link(site.url))
    expect(page.locator("#server [data-field=detector]")).not_to_be_empty()


def on_screen(page, x, y):
    box = page.locator("#picture").bounding_box()
    scale = box["width"] / FRAME_SIZE[0]
    return box["x"] + x * scale, box["y"] + y * scale


def next_command(rex, act):
    before = len(rex.commands)
    act()
    return wait_until(lambda: rex.commands[before:])[0]
