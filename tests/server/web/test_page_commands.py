"""Commands from the dashboard, in headless Chromium, when the link or the robot is not there."""

import re
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from heeler.types.messages import Action
from support.browser import log_in, next_command
from support.dashboard import wait_until

COMMANDS = "**/api/robot/commands*"


def test_a_resume_that_a_stalled_link_delivers_late_is_not_obeyed(page, site, monkeypatch):
    rex, held = site.robot(), []
    rex.send_frame()
    page.route(COMMANDS, lambda route: (held.append(route.request.post_data_json), route.abort()))
    log_in(page, site)
    before_s = time.monotonic()
    page.click("#resume")
    expect(page.locator("#drive-outcome")).to_contain_text("Not done")
    assert before_s - 2 < held[0]["pressed_at_s"] <= time.monotonic()

    monkeypatch.setattr("heeler_server.web.schema.time", SimpleNamespace(monotonic=lambda: before_s + 15))
    assert site.api.post("/api/robot/commands?name=rex", json=held[0]).json()["outcome"] == "discarded"
    assert rex.commands == []


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_stop_that_cannot_reach_the_server_stays_pending_until_it_has(page, site, reloaded):
    rex, outcome = site.robot(), page.locator("#drive-outcome")
    rex.send_frame()
    log_in(page, site)
    page.route(COMMANDS, lambda route: route.abort())
    page.click("#stop")
    if reloaded:
        page.reload()
    page.click("#resume")
    expect(outcome).to_contain_text("Stop pending: it has not reached the server")
    assert rex.commands == []

    page.unroute(COMMANDS)
    expect(outcome).to_contain_text("the robot has not confirmed it")
    assert [command.action for command in rex.commands] == [Action.STOP]
    rex.confirm()
    expect(outcome).to_have_text("Stop delivered.")


def test_a_stopped_robot_is_shown_as_stopped_only_while_that_is_known(page, site):
    rex = site.robot()
    rex.latched = "a bumper"
    rex.send_frame()
    log_in(page, site)
    badges, motion = page.locator("[data-field=state]"), page.locator("[data-field=motion]")
    expect(badges).to_have_text(["Stopped", "Stopped"])

    rex.disconnect()
    site.now_s += 12
    expect(badges).to_have_text(["Offline", "Offline"])
    expect(motion).to_contain_text("Last known: stopped")
    expect(page.locator("[data-field=last-known]")).to_contain_text("No news for 12 s")
    expect(page.locator("#app [data-tone=bad]:visible, #app [data-tone=good]:visible")).to_have_count(0)


def test_the_buttons_of_a_revoked_robot_pass_to_no_other(page, site):
    rex, _ = site.robot("rex"), site.robot("spot").send_frame()
    rex.send_frame()
    log_in(page, site)
    expect(page.locator("#robot-name")).to_have_text("rex")
    site.call(site.fleet.keep, ["spot"])
    expect(page.locator("#revoked")).to_contain_text("rex is not enrolled any more")
    expect(page.locator("#stop")).to_be_hidden()
    page.keyboard.press("s")
    expect(page.locator("#toast")).to_contain_text("none was stopped")
    assert site.call(site.fleet.robot, "spot").commands == []
    page.click(".robot-card")
    expect(page.locator("#robot-name")).to_have_text("spot")


def test_a_name_leaves_its_field_only_once_it_is_stored_and_s_stops_again(page, site):
    rex, outcome = site.robot(), page.locator("#name-outcome")
    with rex.streaming():
        log_in(page, site)
        page.fill("#person", "Ada")
        next_command(rex, lambda: page.press("#person", "Enter"))
        rex.confirm("The target has changed since.")
        expect(outcome).to_have_text("Not done. The target has changed since.")
        expect(page.locator("#person")).to_have_value("Ada")

        next_command(rex, lambda: page.press("#person", "Enter"))
        rex.person, rex.held_back = "Ada", "The disk is full."
        rex.confirm()
        expect(outcome).to_contain_text("nothing is stored yet. The disk is full.")
        rex.stored = True
        expect(outcome).to_have_text("Stored in the bank.")
        expect(page.locator("#person")).to_have_value("")
        assert next_command(rex, lambda: page.keyboard.press("s")).action is Action.STOP


def test_a_stored_name_goes_to_another_face_only_after_asking(page, site):
    site.teach("Ada")
    rex = site.robot()
    rex.face_of = {1: "Bob"}
    rex.send_frame()
    log_in(page, site)
    page.fill("#person", "Ada")
    page.click("#save-name")
    expect(page.locator("#question")).to_contain_text("Ada is in the bank already, and this is another face.")
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_have_value("Ada")

    page.click("#save-name")
    expect(page.locator("#question")).to_be_visible()
    assert (rex.commands, rex.vouched) == ([], [])
    assert next_command(rex, lambda: page.click("#question .danger")).person == "Ada"
    assert rex.vouched == [(1, "Ada")]


def test_forgetting_takes_the_name_and_picture_off_an_offline_robots_view(page, site):
    site.teach("Ada")
    rex = site.robot()
    rex.person = "Ada"
    rex.send_frame()
    log_in(page, site)
    expect(page.locator("#picture")).to_have_attribute("data-frame", "0")
    rex.disconnect()
    site.store.forget("Ada")  # as `heeler bank forget` does, with no word to the fleet
    expect(page.locator("#picture")).not_to_have_attribute("data-frame", re.compile(""))
    assert wait_until(lambda: "Ada" not in page.content())
    blank = (
        "(it) => it.getContext('2d').getImageData(0, 0, it.width, it.height).data.every((value) => !value)"
    )
    assert page.locator("#picture").evaluate(blank)
