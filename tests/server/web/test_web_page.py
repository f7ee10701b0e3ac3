"""The dashboard in headless Chromium."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from heeler.types.box import Box
from heeler.types.floor import FloorView
from heeler.types.lock import LockState
from heeler.types.messages import Action, Refusal
from heeler_protos.join import Address, Join
from heeler_server.web.limits import Limits
from support.browser import PHONE, log_in, new_page, next_command, on_screen
from support.dashboard import BYSTANDER, BYSTANDERS_BODY, Site, target_box, wait_until

# For each of the next pictures: its route, the frame it claims to be, and where its red and green pixels are.
WATCH_PICTURES = """(count) => new Promise((resolve) => {
  const canvas = document.getElementById("picture"), seen = [];
  const look = () => {
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const corner = (matches) => {
      let [right, bottom] = [0, 0];
      for (let y = 0; y < height; y++) for (let x = 0, at = y * width * 4; x < width; x++, at += 4) {
        if (matches(data[at], data[at + 1], data[at + 2])) [right, bottom] = [Math.max(right, x), y];
      }
      return [right * 640 / width, bottom * 640 / width];
    };
    seen.push([
      document.getElementById("route").textContent, Number(canvas.dataset.frame),
      corner((r, g, b) => r > 180 && g < 70 && b < 70), corner((r, g, b) => r < 80 && g > 190 && b < 170),
    ]);
    if (seen.length === count) resolve(seen), observer.disconnect();
  };
  const observer = new MutationObserver(look);
  observer.observe(canvas, { attributeFilter: ["data-frame"] });
})"""


def assert_overlays_fit(page, route):
    expect(page.locator("#route")).to_have_text(route)
    pictures = page.evaluate(WATCH_PICTURES, 8)
    assert len({index for _, index, _, _ in pictures}) > 4
    assert route in {shown_by for shown_by, _, _, _ in pictures}
    for _, index, square, estimate in pictures:
        box = target_box(index)
        assert square == pytest.approx((box.x + box.w, box.y + box.h), abs=8)
        assert estimate[1] == pytest.approx(box.y + box.h, abs=8)
        assert estimate[0] == pytest.approx(box.x + box.w, abs=45)  # its label may be wider


def test_a_stranger_is_told_how_to_log_in_and_a_link_does_it(page, site):
    page.goto(f"{site.url}/#token=wrong")
    expect(page.locator("#login")).to_contain_text("heeler login-link")
    expect(page.locator("#login-fault")).to_contain_text("out of date")

    log_in(page, site)
    assert site.trust.login_token not in page.url
    page.reload()
    key = {"Heeler-Key": page.evaluate("() => localStorage.getItem('heeler-key:/')")}
    assert site.stranger.get("/api/fleet", headers=key).status_code == 200
    page.click("#log-out")
    expect(page.locator("#login")).to_be_visible()
    assert site.stranger.get("/api/fleet", headers=key).status_code == 401


def test_with_no_robot_the_page_gives_what_connects_one(page, tmp_path):
    with Site(tmp_path, detector="haar", fallback="The weights are missing.") as site:
        site.trust.announce(Address("lab", 50051), site.url)
        log_in(page, site)
        expect(page.locator("#connect")).to_contain_text("heeler follow --camera 0 --server join.txt")
        expect(page.locator("#fallback")).to_contain_text("fallback. The weights are missing.")
        with page.expect_download() as download:
            page.click("#download-join")
        assert Join.parse(download.value.path().read_text()) == site.trust.join()

        site.robot()
        expect(page.locator("#connect")).to_be_hidden()
    expect(page.locator("#unreachable")).to_be_visible()
    expect(page.locator("#robot [data-field=state]")).to_have_text("Unknown")


@pytest.mark.parametrize("route", ["WebRTC", "HTTP", "Polling"])
def test_overlays_and_clicks_belong_to_the_frame_on_the_screen(page, site, webrtc_addresses, route):
    if route == "WebRTC":
        webrtc_addresses.append("127.0.0.1")
    if route == "Polling":
        page.route_web_socket("**", lambda socket: socket.close())
    rex = site.robot()
    with rex.streaming():
        log_in(page, site)
        assert_overlays_fit(page, route)

        expect(page.locator("#robot [data-field=state]")).to_have_text("Tracking")
        page.mouse.move(*on_screen(page, 100, 300))
        page.mouse.down()
        held = int(page.get_attribute("#picture", "data-frame"))
        wait_until(lambda: rex.frame_index > held + 3)
        page.mouse.move(*on_screen(page, 20, 400))
        dragged = next_command(rex, page.mouse.up)
        assert (dragged.action, dragged.frame_index) == (Action.SELECT, held)
        assert dragged.box == pytest.approx(Box(20, 300, 80, 100), abs=2)

        page.mouse.click(*on_screen(page, 300, 440))
        expect(page.locator("#select-outcome")).to_contain_text("Nobody is detected there")
        assert next_command(rex, lambda: page.mouse.click(*on_screen(page, 540, 460))).box == BYSTANDERS_BODY
        assert (
            next_command(rex, lambda: page.mouse.click(*on_screen(page, *BYSTANDER.centre))).box == BYSTANDER
        )


def test_video_falls_back_when_webrtc_finds_no_path_or_loses_it(page, site, webrtc_addresses, monkeypatch):
    webrtc_addresses.append("127.0.0.1")
    with site.robot().streaming():
        log_in(page, site)
        expect(page.locator("#route")).to_have_text("WebRTC")
        monkeypatch.setattr("aioice.ice.StunProtocol.datagram_received", lambda *_: None)
        monkeypatch.setattr("asyncio.selector_events._SelectorDatagramTransport.sendto", lambda *_: None)
        assert_overlays_fit(page, "HTTP")
        wait_until(lambda: site.viewers("webrtc") == 0)

        page.reload()  # now as behind Docker's bridge: the server names an address that leads nowhere
        assert_overlays_fit(page, "HTTP")


def test_every_command_can_be_given_by_keyboard_and_is_pending_until_confirmed(page, site):
    rex = site.robot()
    rex.lock = LockState.UNCONFIRMED

    def press(selector, *keys):
        page.locator(selector).wait_for()
        return next_command(rex, lambda: [page.press(selector, key) for key in keys])

    with rex.streaming():
        log_in(page, site)
        newest = page.locator("#commands li").first
        expect(page.locator("#route")).to_be_visible()
        confirm = press("#confirm", "Enter")
        assert (confirm.action, confirm.target_id) == (Action.CONFIRM, 1)
        expect(newest).to_contain_text("Pending")
        rex.confirm()
        rex.lock = LockState.CHOSEN
        expect(newest).to_contain_text("Done")
        expect(page.locator("#confirm")).to_be_hidden()

        name = press("#person", *"Sam", "Enter")  # whose S is no stop
        assert (name.action, name.person, name.target_id) == (Action.NAME, "Sam", 1)
        rex.confirm("That is somebody else.")
        expect(newest).to_contain_text("That is somebody else.")

        expect(page.locator("#route")).to_be_visible()
        assert press("#picture", "ArrowRight", "Shift+ArrowDown", "Enter").box == Box(282, 192, 96, 106)
        assert press("#picture", "Space", "Enter").box in map(target_box, range(10))
        assert press("#picture", "s").action is Action.STOP
        rex.latched = "the dashboard"
        site.now_s += 1
        expect(page.locator("[data-field=motion]")).to_contain_text("The stop came from the dashboard.")
        assert press("#resume", "Enter").action is Action.RESUME


def test_a_silent_robot_looks_stale_and_its_outage_is_filled_in(page, site):
    rex = site.robot()
    rex.remember(age_s=0)
    rex.send_frame()
    rex.send_frame(refusal=Refusal.BAD_IMAGE)
    log_in(page, site)
    expect(page.locator("#robot [data-field=state]")).to_have_text("Tracking")
    expect(page.locator("#robot [data-field=drops]")).to_contain_text("bad image")

    rex.disconnect()
    site.now_s += 2.5
    expect(page.locator("#robot [data-field=state]")).to_have_text("Offline")
    expect(page.locator(".robot-card")).to_have_attribute("data-stale", "")
    expect(page.locator("#veil")).to_contain_text("No new picture")
    expect(page.locator("#timeline")).to_have_accessible_name(
        "Last two minutes: mean confidence 80%, 1 outage"
    )
    page.mouse.click(*on_screen(page, *BYSTANDER.centre))
    page.click("#stop")
    expect(page.locator("#drive-outcome")).to_contain_text("will be delivered when the link returns.")
    expect(page.locator("#commands li")).to_have_count(1)

    rex.connect()
    for age_s in (1.5, 1, 0.5):
        rex.remember(age_s, linked=False, confidence=0.4)
    assert [command.action for command in rex.commands] == [Action.STOP]
    expect(page.locator("#timeline")).to_have_accessible_name(
        "Last two minutes: mean confidence 50%, 1 outage"
    )


def test_on_a_phone_names_stay_text_and_everything_fits(browser, site):
    name = "<img src=x onerror=alert(1)>/../" + "W" * 30
    site.robot("..")
    rex = site.robot(name)
    rex.person = name
    site.teach(name)
    with new_page(browser, **PHONE) as page, rex.streaming():
        log_in(page, site)
        page.locator(".robot-card", has_text=name).tap()
        expect(page.locator("#robot-name")).to_have_text(name)
        expect(page.locator("#people strong")).to_have_text(name)
        expect(page.locator("#route")).to_be_visible()
        assert page.locator("img").count() == 1
        assert page.evaluate("() => document.documentElement.scrollWidth") == 340
        for card in page.locator(".robot-card").all():
            assert card.evaluate(
                "(it) => it.getBoundingClientRect().right <= 340 && it.scrollWidth <= it.clientWidth"
            )
        assert min(page.locator(stop).bounding_box()["height"] for stop in ("#stop", "#stop-all")) >= 44
        expect(page.locator(".watch .hint:visible")).to_contain_text("A drag scrolls")
        page.tap("#draw-box")
        expect(page.locator(".watch .hint:visible")).to_contain_text("Drag a box")

        page.locator("#picture").scroll_into_view_if_needed()
        tapped = next_command(rex, lambda: page.touchscreen.tap(*on_screen(page, *BYSTANDER.centre)))
        assert tapped.box == BYSTANDER
        page.locator("#timeline").scroll_into_view_if_needed()
        expect(page.locator("#stop")).to_be_in_viewport()
        page.tap("#stop")
        expect(page.locator("#drive-outcome")).to_contain_text("Stop pending")
        expect(page.locator("#drive-outcome")).to_be_in_viewport(ratio=1)


def test_a_person_is_exported_and_forgotten_only_after_asking(page, site):
    site.teach("Ada")
    log_in(page, site)
    expect(page.locator("#people .conditions li")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_label("Export Ada").click()
    assert download.value.suggested_filename == "Ada.bank"

    page.get_by_label("Forget Ada", exact=True).click()
    page.keyboard.press("Enter")
    page.get_by_label("Forget Ada", exact=True).click()
    assert len(site.store.people()) == 1
    page.click("#question .danger")
    expect(page.locator("#bank-note")).to_be_visible()
    expect(page.locator("#bank-note")).to_contain_text("Nobody yet")
    assert site.store.people() == []
    assert site.store.import_(download.value.path().read_bytes()) == "Ada"


def test_a_large_bank_shows_the_latest_and_is_searched_for_the_rest(page, site):
    for name in ["Zoë", *(f"Person {number}" for number in range(25))]:
        site.teach(name, shades=[60])
    log_in(page, site)
    expect(page.locator("#people > li")).to_have_count(24)
    expect(page.locator("#people")).not_to_contain_text("Zoë")
    page.fill("#bank-search", "OË")
    expect(page.locator("#people strong")).to_have_text(["Zoë"])
    assert len(site.api.get("/api/people").json()) == 26


def test_the_lock_the_floor_and_why_the_base_waits_are_shown(page, site):
    rex = site.robot()
    rex.lock, rex.lock_reason, rex.holding = LockState.DISPUTED, "Not them.", "somebody is in the way"
    rex.floor = FloorView(
        0.25, (2.0, 1.0), 0.1, ((1.0, 0.0), (2.0, 1.0)), ((1.5, -1.0),), ((0, 0), (1.0, 0.2))
    )
    site.call(site.fleet.describe, "yunet", None, "cuda")
    with rex.streaming():
        log_in(page, site)
        expect(page.locator("#server [data-field=device]")).to_have_text("GPU (CUDA)")
        expect(page.locator("[data-field=lock]")).to_contain_text("Disputed Not them.")
        expect(page.locator("[data-field=motion]")).to_contain_text("Waiting Somebody is in the way.")
        expect(page.locator("#floor")).to_have_accessible_name(
            re.compile("2.0 m ahead and 1.0 m to the left")
        )
        base, person, obstacle = (
            page.locator(f"#floor [data-field={name}]").bounding_box()
            for name in ("base", "person", "obstacles")
        )
        assert person["x"] < base["x"] < obstacle["x"] and person["y"] < obstacle["y"] < base["y"]
        expect(page.locator("#route")).to_be_visible()
        assert next_command(rex, lambda: page.click("#confirm")).frame_index is not None
    assert site.api.get("/api/fleet").json()["robots"][0]["status"]["base"]["floor"] is None


def test_a_viewer_past_the_limit_is_told_why_and_can_still_stop_the_robot(page, tmp_path):
    with Site(tmp_path, Limits(live=0, video=0)) as site:
        rex = site.robot()
        log_in(page, site)
        expect(page.locator("#veil")).to_contain_text("limit of 0 viewers")
        assert next_command(rex, lambda: page.click("#stop")).action is Action.STOP


def test_another_website_cannot_act_through_a_logged_in_browser(page, site, tmp_path):
    rex = site.robot()
    log_in(page, site)
    (tmp_path / "other").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    ending = page.evaluate(
        """async (url) => {
          const body = JSON.stringify({ action: "resume" });
          const post = { method: "POST", mode: "no-cors", credentials: "include", body };
          await fetch(`${url}/api/robot/commands?name=rex`, post).catch(() => {});
          const socket = new WebSocket(`${url.replace("http", "ws")}/api/live`);
          return new Promise((done) => (socket.onopen = socket.onerror = ({ type }) => done(type)));
        }""",
        site.url,
    )
    assert (ending, rex.commands) == ("error", [])
    assert page.context.cookies() == []  # one would have gone to that port too
    assert page.evaluate("() => localStorage.length") == 0


def test_rotating_the_token_clears_an_open_page(page, site):
    site.robot().send_frame()
    log_in(page, site)
    expect(page.locator("#robot-name")).to_have_text("rex")
    site.trust.rotate()
    expect(page.locator("#login")).to_be_visible()
    assert "rex" not in page.content()
