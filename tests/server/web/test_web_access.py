"""Nobody without a secret gets in, and no other website acts through a logged-in browser."""

import logging
import re

import httpx
import pytest
from click.testing import CliRunner
from starlette.requests import HTTPConnection
from websockets.exceptions import ConnectionClosed, InvalidStatus

from heeler_cli.commands import login_link
from heeler_protos.join import Address
from heeler_server.trust.credentials import Trust
from heeler_server.web.login import SESSION_S, Logins
from support.dashboard import Site

SOCKETS = ["/api/live", "/api/robot/video?name=rex"]
STOP = {"url": "/api/robot/commands?name=rex", "json": {"action": "stop"}}


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        site.rex = site.robot("rex")
        site.rex.send_frame()
        yield site


def log_in(site):
    """The headers that the page would send."""
    response = site.stranger.post("/api/login", json={"token": site.trust.login_token})
    return {"Heeler-Key": response.json()["key"], "Origin": site.url}


def page_socket(site, path, page, other=None):
    return site.socket(path, other or {"Origin": site.url}, subprotocols=["heeler", page["Heeler-Key"]])


def test_every_route_but_the_open_ones_needs_the_login_token(site):
    site.teach("rex")
    site.trust.enrol(site.trust.join(Address("lab", 1)).secret, "rex", credential := "c" * 64)
    wrong = [
        "Bearer",
        "Bearer wrong",
        f"Bearer {credential}",
        f"Bearer {site.trust.join(Address('lab', 1)).secret}",
    ]
    paths = site.stranger.get("/openapi.json").json()["paths"]
    closed = paths.keys() - {"/healthz", "/api/login"}
    assert {"/metrics", "/api/robot/frame", "/api/person/export"} <= closed

    for headers in [
        {},
        {"Heeler-Key": "9999999999.00"},
        *({"Authorization": a} for a in wrong),
    ]:
        for path in closed:
            for method in paths[path]:
                response = site.stranger.request(
                    method, f"{path}?name=rex", json=STOP["json"], headers=headers
                )
                assert (response.status_code, "rex" in response.text) == (401, False), path
        for path in SOCKETS:
            with pytest.raises(InvalidStatus, match="403"), site.socket(path, headers):
                pass
    assert site.rex.commands == []
    assert len(site.store.people()) == 1


def test_the_open_routes_give_nothing_away(site):
    assert site.stranger.get("/healthz").json() == {"status": "ok"}
    assert "rex" not in site.stranger.get("/").text
    assert site.stranger.get("/static/%2e%2e/login.py").status_code == 404
    assert site.stranger.get("/static/%2e%2e/api/fleet").status_code == 404


def test_a_wrong_token_gets_no_key(site):
    response = site.stranger.post("/api/login", json={"token": "wrong"})
    assert (response.status_code, "key" in response.json()) == (401, False)


def test_looking_and_acting_both_need_the_key(site):
    page = log_in(site)
    assert site.trust.login_token not in str(page)
    assert site.stranger.get("/metrics", headers=page).status_code == 200
    assert site.stranger.post(**STOP, headers=page).status_code == 202
    assert site.stranger.get("/api/fleet").status_code == 401
    for path in SOCKETS:
        with page_socket(site, path, page) as socket:
            assert socket.subprotocol == "heeler"
        with pytest.raises(InvalidStatus, match="403"), page_socket(site, path, {"Heeler-Key": "none"}):
            pass


def test_logging_out_ends_that_key_and_its_sockets_and_no_other(site, tmp_path):
    leaving, staying = log_in(site), log_in(site)
    with page_socket(site, "/api/live", leaving) as socket:
        assert site.stranger.post("/api/logout", headers=leaving).status_code == 204
        with pytest.raises(ConnectionClosed, match="login has ended"):
            for _ in range(100):
                socket.recv(30)
    assert [site.stranger.get("/api/fleet", headers=key).status_code for key in (leaving, staying)] == [
        401,
        200,
    ]
    assert Trust(tmp_path).has_ended(leaving["Heeler-Key"])


def test_a_login_expires_and_cannot_be_extended(tmp_path):
    now_s, trust = 0, Trust(tmp_path)
    logins = Logins(trust, lambda: now_s)

    def admits(key):
        return logins.admits(HTTPConnection({"type": "http", "headers": [(b"heeler-key", key.encode())]}))

    key = logins.log_in(trust.login_token)
    assert admits(key)
    now_s = SESSION_S + 1
    assert not admits(key) and not admits(f"9{key}")


@pytest.mark.parametrize(
    "other", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}], ids=str
)
def test_another_site_is_refused_even_with_a_login(site, other):
    page = log_in(site)
    assert site.stranger.post(**STOP, headers=page | other).status_code == 403
    assert site.stranger.get("/api/robot/frame?name=rex", headers=page | other).status_code == 403
    for path in SOCKETS:
        with pytest.raises(InvalidStatus, match="403"), page_socket(site, path, page, other):
            pass


def test_rotation_ends_logins_and_open_sockets(site):
    page = log_in(site)
    with site.socket(SOCKETS[0]) as live, page_socket(site, SOCKETS[1], page) as video:
        site.trust.rotate(join=False)
        for socket in (live, video):
            with pytest.raises(ConnectionClosed, match="The login has ended"):
                for _ in range(100):
                    socket.recv(30)
    assert site.api.get("/api/fleet").status_code == 401
    assert site.stranger.get("/api/fleet", headers=page).status_code == 401


def test_no_secret_reaches_a_log_or_an_error(site, caplog):
    token = site.trust.login_token
    with caplog.at_level(logging.INFO):
        log_in(site)
        refusal = site.stranger.post("/api/login", json={"token": [token]})
        site.api.get("/api/fleet")
    assert refusal.status_code == 422
    assert token not in caplog.text + refusal.text


def test_the_page_loads_nothing_from_elsewhere(site):
    page = site.stranger.get("/")
    policy = page.headers["content-security-policy"]
    assert set(re.findall(r" ([^ ;]+)(?=;|$)", policy)) == {"'none'", "'self'", "'script'"}
    assert "frame-ancestors 'none'" in policy
    assert "//" not in page.text
    assert [site.api.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


def test_login_link_prints_what_opens_the_dashboard(site, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(login_link.command, ["--data", str(tmp_path), *arguments])

    site.trust.announce(Address("lab", 50051), site.url)
    token = run("--token").output.strip()
    assert httpx.get(f"{site.url}/metrics", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert run().output == f"{site.url}/#token={token}\n"
    assert (
        run("--url", "https://lab.example/heeler/").output == f"https://lab.example/heeler/#token={token}\n"
    )
    assert "https://" in run("--url", "lab.example").stderr
