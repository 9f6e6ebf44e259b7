"""The page with a scripted model, and a chore from its teaching to a scheduled run that is mended."""
# ruff: noqa: F401, F811 (fixtures are imported)

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pytest
from effects import call
from model_server import ModelServer, plan, step
from page_fixtures import browser, expect_status, keep_picture, page, press, say, visit
from playwright.sync_api import expect
from schedule_fixtures import alerts, crontab, fire

from command_agent import UnattendedChannel, command
from command_agent.core.errors import Failed, Unsure

pytestmark = pytest.mark.integration


@pytest.fixture
def standard():
    """A model's planner embeds every command first, which the tests that need no pack are spared."""
    return False


@pytest.fixture
def agent(make_agent, effects, model, standard):
    @command
    def pay() -> str:
        """Pay. The first try gets no receipt."""
        effects.made.append("paid")
        if len(effects.made) == 1:
            raise Unsure("The line dropped.")
        return "receipt"

    return make_agent(*effects.commands, pay, channel=UnattendedChannel(), standard=standard)


def test_a_plan_is_sent_back_with_feedback(page, model, effects):
    model.script(plan(step("say", "note", text="Hi")), plan(step("say", "note", text="Dear all")))
    say(page, "greet the team")
    page.get_by_label("Feedback").fill("be more formal")
    press(page, "Send back")
    expect(page.locator(".prompt")).to_contain_text("Dear all")
    press(page, "Approve")
    expect_status(page, "done")
    expect(page.locator(".head")).to_contain_text("2 model calls")
    assert "be more formal" in model.requests[1].prompt and effects.made == ["Dear all"]


def test_a_failed_step_is_repaired(page, model, effects):
    effects.faults.append(Failed("That list is gone."))
    model.script(
        plan(step("load", "flaky"), step("say", "note", text="{{ load.result }}")),
        plan(step("other", "echo", text="milk"), step("say", "note", text="{{ other.text }}")),
    )
    say(page, "make a note of what my list says")
    press(page, "Approve")
    expect_status(page, "done")
    assert len(model.requests) == 2 and effects.made == ["milk"]


@pytest.mark.parametrize(
    ("answer", "payments"), [("It happened: go on", 1), ("It did not happen: make it", 2)]
)
def test_an_unsure_write_is_settled(page, model, effects, answer, payments):
    model.script(plan(step("bill", "pay")))
    say(page, "pay the bill")
    press(page, "Approve")
    expect_status(page, "unsure")
    press(page, answer)
    if payments == 2:
        press(page, "Approve")
    expect_status(page, "done")
    assert effects.made == ["paid"] * payments


def test_a_secret_input_is_typed_unseen_and_never_shown(page, model, effects, store):
    model.script(plan(step("enter", "note", text="pin {{ password }}")))
    say(page, "note my [password](password)")
    expect(page.get_by_label("Your answer")).to_have_attribute("type", "password")
    page.get_by_label("Your answer").fill("hunter-4711")
    press(page, "Answer")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    seen = page.content()
    press(page, "Approve")
    expect_status(page, "done")
    assert effects.made == ["pin hunter-4711"]
    assert "hunter" not in seen + page.content() + model.requests[0].prompt
    store("log-in", inputs={"pin": {"secret": True}}, steps=[call("a", "note", text="pin {{ pin }}")])
    visit(page, "commands/log-in")
    expect(page.get_by_label("pin")).to_have_attribute("type", "password")


@pytest.fixture
def helpdesk():
    """Gives its `tickets` two to a page. While `is_broken`, every page but the first fails."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(parse_qs(urlsplit(self.path).query).get("after", ["0"])[0])
            tickets = [{"id": n, "subject": f"Ticket {n}"} for n in server.tickets[start : start + 2]]
            cursor = str(start + 2) if start + 2 < len(server.tickets) else None
            self.send_response(500 if server.is_broken and start else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"tickets": tickets, "next": cursor}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tickets, server.is_broken = [1, 2, 3], False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("standard", [True])
def test_a_taught_chore_runs_on_a_schedule_breaks_and_is_resumed(
    alerts, crontab, page, model, helpdesk, folder
):
    def ids():
        return [row[0] for row in openpyxl.load_workbook(folder / "tickets.xlsx").active.values][1:]

    url = f"http://127.0.0.1:{helpdesk.server_port}/tickets"
    paging = {"list": {"from": "tickets", "cursor": "query.after", "next": "next"}}
    steps = [
        step("tickets", "web.request", paging, url="{{ url }}"),
        step("new", "items.new", rows="{{ tickets }}", key="id"),
        step("save", "sheet.append", rows="{{ new.rows }}", path="{{ target }}"),
    ]
    model.script(plan(*steps, inputs={"url": url, "target": "tickets.xlsx"}, name="sync-tickets"))
    say(page, f"fetch the new tickets from this paged API {url} and append them to tickets.xlsx")
    press(page, "Approve")
    press(page, "yes")
    press(page, "sync-tickets", "link")
    assert ids() == [1, 2, 3]

    press(page, "Schedule")
    page.get_by_label("When").fill("every Monday at 7")
    page.get_by_label("url").fill(url)
    page.get_by_label("target").fill("tickets.xlsx")
    press(page, "Check")
    press(page, "yes")
    expect(page.locator(".schedule")).to_be_visible()
    for new in ([4, 5], [6], []):
        helpdesk.tickets += new
        fired = fire(crontab)
        assert (fired.returncode, ids()) == (0, helpdesk.tickets), fired.stderr

    helpdesk.tickets.insert(0, 7)
    helpdesk.is_broken = True
    assert [fire(crontab).returncode for _ in range(2)] == [1, 1]
    [alert] = alerts
    assert "sync-tickets" in alert and "resume" in alert and ids() == [1, 2, 3, 4, 5, 6]

    helpdesk.is_broken = False
    page.get_by_role("link", name="Waiting").click()
    expect(page.locator(".steps li").first).to_contain_text("failed")
    keep_picture(page, "attention")
    page.get_by_role("button", name="Try again").last.click()
    press(page, "Approve")
    expect_status(page, "done")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".head .badge")).to_have_text(["done", "done"])
    assert fire(crontab).returncode == 0
    assert (ids(), len(alerts)) == ([1, 2, 3, 4, 5, 6, 7], 1)
    expect(page.locator("#count")).to_be_hidden()


@pytest.mark.parametrize("standard", [True])
def test_a_command_is_changed_in_words(page, agent, store, model):
    path = store("hi", steps=[{"id": "a", "run": "file.write", "with": {"path": "a.txt", "content": "hi"}}])
    before = path.read_text()
    model.script(plan(action="decline", message="No command sends faxes."))
    model.script(plan(step("a", "file.write", path="a.txt", content="hello")))
    visit(page, "commands/hi")
    press(page, "Change", "tab")
    for words, shown in (("fax it", "No command sends faxes."), ("say hello", "content: hello")):
        page.get_by_label("What to change").fill(words)
        press(page, "Show the change")
        expect(page.get_by_role("tabpanel")).to_contain_text(shown, timeout=60_000)
    keep_picture(page, "change")
    assert path.read_text() == before
    press(page, "Save as a new version")
    expect(page.get_by_text("Saved hi, as version 2.")).to_be_visible()
    assert agent.registry.require("hi").definition.steps[0].arguments["content"] == "hello"
