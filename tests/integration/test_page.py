"""What the page can do, in Chromium."""
# ruff: noqa: F401, F811 (fixtures are imported)

import shutil
import threading

import pytest
from conftest import SAMPLES
from effects import call
from page_fixtures import (
    GREET,
    MARKUP,
    browser,
    confirm,
    expect_status,
    file,
    keep_picture,
    page,
    press,
    say,
    visit,
)
from playwright.sync_api import expect
from schedule_fixtures import crontab
from serve_fixtures import TOKEN

from command_agent import UnattendedChannel, command
from command_agent.core.errors import Failed, Unsure

pytestmark = pytest.mark.integration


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
    page.locator("aside [type=file]").set_input_files(
        {"name": "greet.yaml", "mimeType": "text/yaml", "buffer": faulty}
    )
    press(page, "Check and save")
    press(page, "Replace version 1")
    expect(page.locator(".faulty")).to_have_text("7")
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
    chosen = {"name": "greet (1).yaml", "mimeType": "text/yaml", "buffer": f"{GREET}name: greet2\n".encode()}
    page.locator("aside [type=file]").set_input_files(chosen)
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


def test_a_file_is_brought_worked_on_taken_and_the_run_undone(page, store, folder):
    paths = {"source": {"type": "string", "format": "path"}}
    steps = [
        call("a", "table.read", path="{{ source }}"),
        call("b", "table.write", rows="{{ a.rows }}", path="out.csv"),
    ]
    store("copy", inputs=paths, steps=steps)
    (folder / "in.csv").write_text("n\n0\n")
    visit(page, "commands/copy")
    page.get_by_label("source").focus()
    expect(page.locator("datalist option")).to_have_attribute("value", "in.csv")
    for action, content in (("Cancel", "n\n0\n"), ("Replace", "n\n1\n")):
        page.locator(".field [type=file]").set_input_files(file("in.csv", "n\n1\n"))
        confirm(page, action)
        expect(page.get_by_label("source")).to_have_value("in.csv" * (action == "Replace"))
        assert (folder / "in.csv").read_text() == content
    press(page, "Run")
    press(page, "Approve")
    with page.expect_download() as download:
        press(page, "Download out.csv")
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("out.csv", "n\n1\n")
    keep_picture(page, "download")
    press(page, "Undo")
    keep_picture(page, "dialog")
    confirm(page, "Undo")
    expect_status(page, "undone")
    assert not (folder / "out.csv").exists()


def test_an_attached_file_is_used_in_turns_that_are_saved_as_one_command(page, agent):
    page.get_by_label("Request").fill("read")
    page.locator("[type=file]").set_input_files(file("costs.csv", "item,amount\ndesk,500\npen,2\n"))
    expect(page.get_by_label("Request")).to_have_value("read costs.csv ")
    page.keyboard.press("Enter")
    expect(page.locator(".outputs")).to_contain_text("desk")
    say(page, "sort that by amount")
    expect(page.locator(".outputs")).to_have_count(2)
    press(page, "Save as a command")
    page.locator(".card").last.get_by_role("button", name="yes").click()
    expect(page.locator(".head").last).to_contain_text("Saved as")
    [saved] = agent.registry.stored()
    assert [step.run for step in saved.definition.steps] == ["table.read", "table.sort"]


def test_deleting_a_command_names_what_needs_it(page, store):
    path = store("greet", GREET)
    store("caller", steps=[call("a", "greet", who="x")])
    visit(page, "commands/greet")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("caller")
    confirm(page, "Cancel")
    assert path.exists()
    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.locator(".list .badge")).to_have_count(1)
    assert not path.exists()


def test_a_chart_is_shown_in_place_and_its_script_does_not_run(page, make_agent, store):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>top.ran = 1</script></svg>'
    rows = [{"kind": "food", "amount": 3}, {"kind": "rent", "amount": 8}]
    steps = [
        call("a", "chart.draw", rows=rows, x="kind", y="amount", path="a.png"),
        call("b", "file.write", path="b.svg", content=svg),
    ]
    store("draw", steps=steps)
    make_agent().run("draw").check()
    visit(page, "runs")
    for name in ("a.png", "b.svg"):
        expect(page.get_by_alt_text(name)).not_to_have_js_property("naturalWidth", 0)
    keep_picture(page, "chart")
    assert page.evaluate("() => window.ran") is None


def test_stats_are_drawn_as_bars(page, agent, store, effects):
    store("often", steps=[call("a", "flaky")])
    store("once", steps=[call("a", "echo")])
    effects.faults.append(Failed("No."))
    for name in ("often", "often", "often", "often", "once"):
        agent.run(name)
    press(page, "Stats", "link")
    expect(page.locator(".bars li").first).to_contain_text("4 uses · 1 failed")
    keep_picture(page, "stats")
    assert [bar.evaluate("bar => bar.style.width") for bar in page.locator(".bar span").all()] == [
        "75%",
        "25%",
        "25%",
        "0%",
    ]


def test_schedules_are_added_in_words_or_cron_and_removed(page, store, crontab):
    store("greet", GREET)
    for when, cron, answer in (("every Monday at 7", "0 7 * * 1", "yes"), ("5 4 1 1 *", "5 4 1 1 *", "no")):
        visit(page, "commands/greet")
        press(page, "Schedule")
        page.get_by_label("When").fill(when)
        page.get_by_label("who").fill("100%")
        press(page, "Check")
        expect(page.locator(".prompt")).to_contain_text("Approved unasked, as with --yes: note")
        keep_picture(page, "schedules")
        press(page, answer)
        expect(
            page.get_by_text("Scheduled greet." if answer == "yes" else "Nothing was scheduled.")
        ).to_be_visible()
        assert (cron in crontab.read_text()) == (answer == "yes")
    expect(page.locator(".schedule")).to_contain_text("100%")
    crontab.write_text("")
    page.get_by_role("link", name="Waiting").click()
    expect(page.locator(".caution")).to_contain_text("is not in your crontab")
    visit(page, "schedules")
    press(page, "Remove")
    confirm(page, "Remove")
    expect(page.get_by_text("No schedules yet.")).to_be_visible()


def test_an_unattended_failure_needs_attention_until_it_is_dismissed(page, agent, effects):
    effects.faults.append(Failed("The shop is shut."))
    agent.run("flaky")
    page.get_by_role("link", name="Waiting").click()
    expect(page.locator("#count")).to_have_text("1")
    expect(page.get_by_role("alert")).to_contain_text("The shop is shut.")
    press(page, "Dismiss")
    confirm(page, "Dismiss")
    expect(page.locator("#count")).to_be_hidden()
