import os

import pytest

from support.browser import chromium, find_chromium, new_page
from support.dashboard import Site


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(autouse=True)
def webrtc_addresses(monkeypatch):
    """Those that the server offers WebRTC on. None, as on an offline laptop, unless a test adds one."""
    addresses = []
    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **_: addresses)
    return addresses


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def page(browser):
    with new_page(browser, viewport={"width": 1200, "height": 800}) as page:
        yield page
