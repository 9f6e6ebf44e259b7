"""The page in Chromium. PAGE_SCREENSHOTS names a folder to keep pictures of it in."""

import os
import shutil
import threading

import pytest
from conftest import SAMPLES
from effects import call
from playwright.sync_api import expect, sync_playwright
from serve_fixtures import TOKEN, serving

from command_agent import UnattendedChannel, command
from command_agent.core.errors import Unsure

pytestmark = pytest.mark.integration
expect.set_options(timeout=60_000)

MARKUP = "<img src=x><b>bold</b>"
GREET = f"""\
format: 1
description: {MARKUP}
inputs:
  who: {{type: string}}
steps:
  - id: first
    run: note
    with: {{text: "hello {{{{ who }}}}"}}
"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def release():
    return threading.Event()


@pytest.fixture
def agent(make_agent, effects, release):
    @command
    def pay() -> str:
        """Pay, slowly and with no receipt."""
        release.wait(60)
        raise Unsure("The line dropped.")

    return make_agent(*effects.commands, pay, channel=UnattendedChannel())


@pytest.fixture
def page(browser, agent):
    faults = []
    with serving(agent) as client, browser.new_context(viewport={"width": 1180, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.goto(f"{client.base_url.join('/')}#token={TOKEN}")
        yield page
    assert faults == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def keep_picture(page, name):
    if folder := os.environ.get("PAGE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_a_chore_is_approved_saved_and_run_from_its_form(page, folder):
    for month in ("march", "april"):
        shutil.copy(SAMPLES / "expenses" / f"{month}.csv", folder)
    page.get_by_label("Request").fill("read march.csv, total amount by category, write it to report.md")
    page.keyboard.press("Enter")
    expect(page.locator(".prompt pre")).to_contain_text("travel")
    assert TOKEN not in page.url and not (folder / "report.md").exists()
    page.reload()
    page.locator(".steps summary").nth(1).click()
    expect(page.locator(".steps table")).to_contain_text("office")
    keep_picture(page, "chat")
    press(page, "Edit")
    page.get_by_label("path").fill("totals.md")
    press(page, "Apply and review")
    expect(page.locator(".prompt dl").first).to_contain_text("totals.md")
    press(page, "Approve")
    press(page, "rename")
    page.get_by_label("Your answer").fill("totals")
    press(page, "Answer")
    expect(page.get_by_role("link", name="totals", exact=True)).to_be_visible()
    keep_picture(page, "saved")
    press(page, "totals", "link")
    assert "travel" in (folder / "totals.md").read_text()
    press(page, "Data flow", "tab")
    expect(page.locator(".flow")).to_contain_text("table.read")
    keep_picture(page, "flow")
    press(page, "Run", "tab")
    for field in page.locator(".fields [required]").all():
        label = field.locator("..").inner_text()
        field.fill("april.csv" if "source" in label else "april.md")
    press(page, "Run")
    expect(page.locator(".prompt")).to_be_visible()
    keep_picture(page, "form")
    press(page, "Approve")
    expect(page.locator(".head .badge")).to_have_text("done")
    assert (folder / "april.md").exists()


def test_yaml_is_uploaded_checked_and_versioned_and_shown_as_text(page, store, home):
    path = store("greet", GREET)
    page.emulate_media(color_scheme="dark")
    press(page, "Commands", "link")
    faulty = GREET.replace("run: note", "run: noet").encode()
    page.locator("[type=file]").set_input_files(
        {"name": "greet.yaml", "mimeType": "text/yaml", "buffer": faulty}
    )
    press(page, "Check and save")
    press(page, "Replace version 1")
    expect(page.locator(".faulty")).to_have_text("6")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'note'?")
    keep_picture(page, "editor")
    assert path.read_text() == GREET
    page.get_by_label("YAML").fill(GREET.replace("hello", "hi"))
    press(page, "Check and save")
    press(page, "Replace version 1")
    press(page, "Versions", "tab")
    expect(page.locator("details.card")).to_have_count(2)
    expect(page.locator("section p.quiet")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    page.get_by_label("Search").fill("sort the rows of a table")
    expect(page.locator(".list a").first).to_contain_text("table.sort")


def test_waiting_runs_are_answered_in_a_narrow_window(page, agent, effects, release):
    page.set_viewport_size({"width": 380, "height": 720})
    agent.run("note", {"text": f"{MARKUP}\u202e"})
    page.get_by_role("link", name="Waiting").click()
    expect(page.locator(".prompt")).to_contain_text(f"{MARKUP}\\u202e")
    keep_picture(page, "narrow")
    assert page.locator("body").bounding_box()["width"] == page.evaluate("() => document.body.scrollWidth")
    press(page, "Reject")
    expect(page.locator(".head .badge")).to_have_text("refused")
    agent.run("pay")
    press(page, "Approve")
    expect(page.locator(".steps .dot.running")).to_be_visible()
    release.set()
    expect(page.get_by_role("alert").last).to_contain_text("The line dropped.")
    press(page, "Runs", "link")
    expect(page.locator(".list a")).to_have_count(2)
    expect(page.locator(".head .badge")).to_have_text("unsure")
    keep_picture(page, "runs")
    press(page, "It happened: go on")
    expect(page.locator(".head .badge")).to_have_text("done")
    assert effects.made == []


def test_a_wrong_token_is_asked_for_again(page):
    page.goto(page.url.partition("#")[0] + "#token=wrong")
    page.get_by_label("Token").fill(TOKEN)
    press(page, "Open")
    expect(page.get_by_label("Request")).to_be_visible()


def test_a_double_click_approves_one_call(page, agent, store, effects):
    store("twice", steps=[call("a", "note", text="one"), call("b", "note", text="two")])
    agent.run("twice")
    page.get_by_role("link", name="Waiting").click()
    press(page, "Approve")
    expect(page.locator(".prompt")).to_contain_text("step b")
    page.get_by_role("button", name="Approve").dispatch_event("click", {"detail": 2})
    press(page, "Reject")
    expect(page.locator(".head .badge")).to_have_text("refused")
    assert effects.made == ["one"]


def test_a_prompt_stays_while_the_server_cannot_be_reached(page, agent, effects):
    agent.run("note", {"text": "once"})
    page.get_by_role("link", name="Waiting").click()
    expect(page.locator(".prompt")).to_be_visible()
    page.context.set_offline(True)
    for _ in range(2):
        press(page, "Approve")
        expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    expect(page.locator(".head .badge")).to_have_text("waiting")
    keep_picture(page, "unreachable")
    page.context.set_offline(False)
    press(page, "Approve")
    expect(page.locator(".head .badge")).to_have_text("done")
    assert effects.made == ["once"]


def test_a_request_with_no_reply_is_not_called_failed(page):
    page.get_by_label("Request").fill("read march.csv")
    page.context.set_offline(True)
    press(page, "Send")
    expect(page.locator(".card")).to_contain_text("Look under Runs")
    expect(page.locator(".head .badge")).to_have_text("unknown")


def test_an_upload_takes_the_name_inside_it(page, home):
    press(page, "Commands", "link")
    file = {"name": "greet (1).yaml", "mimeType": "text/yaml", "buffer": f"{GREET}name: greet2\n".encode()}
    page.locator("[type=file]").set_input_files(file)
    expect(page.locator("section h1")).to_have_text("greet2")
    keep_picture(page, "upload")
    page.get_by_label("YAML").fill(f"{GREET}name: greet3\n")
    press(page, "Check and save")
    expect(page.get_by_role("tab", name="Versions")).to_be_visible()
    assert [path.name for path in (home / "commands").glob("*.yaml")] == ["greet3.yaml"]


def test_a_change_on_disk_is_shown_before_it_is_replaced(page, store):
    path = store("greet", GREET)
    page.goto(page.url.partition("#")[0] + "#/commands/greet")
    press(page, "YAML", "tab")
    page.get_by_label("YAML").fill(GREET.replace("hello", "mine"))
    for theirs, button in (("howdy", "Check and save"), ("ahoy", "Replace version 1")):
        path.write_text(GREET.replace("hello", theirs))
        press(page, button)
        expect(page.locator(".foot pre")).to_contain_text(theirs)
        expect(page.get_by_role("alert")).to_contain_text("changed meanwhile")
        assert theirs in path.read_text()
    page.get_by_text("Show version 1").click()
    keep_picture(page, "changed")
    press(page, "Replace version 1")
    expect(page.get_by_role("tab", name="Run")).to_have_attribute("aria-selected", "true")
    assert "mine" in path.read_text()
