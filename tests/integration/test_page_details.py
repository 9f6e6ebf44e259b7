"""The page tells the truth, keeps up, loses nothing, and can be used by keyboard and on a phone."""
# ruff: noqa: F401, F811 (fixtures are imported)

import pytest
from effects import call
from page_fixtures import GREET, browser, confirm, expect_status, file, keep_picture, page, press, say, visit
from playwright.sync_api import expect

from command_agent import UnattendedChannel

pytestmark = pytest.mark.integration

COSTS = "item,amount\ndesk,500\npen,2\nlamp,400\n"


@pytest.fixture
def agent(make_agent, effects, folder):
    (folder / "costs.csv").write_text(COSTS)
    return make_agent(*effects.commands, channel=UnattendedChannel())


def copy_table(store, agent, source, target):
    steps = [call("a", "table.read", path=source), call("b", "table.write", rows="{{ a.rows }}", path=target)]
    store("copy", steps=steps)
    return agent.run("copy")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "id,2025,2024,code,note\n1234567890123456789,1003.70,5,007,old\n2,1.0,1e3,010,same\n"),
        ("t.csv", "id;2025;2024;note\r\n1234567890123456789;1003,70;1.200,00;old\r\n"),
        ("t.jsonl", '{"id": 1234567890123456789, "2025": 1.0, "2024": "007", "note": "old"}\n'),
    ],
)
def test_editing_one_cell_changes_only_that_cell(page, agent, store, folder, name, content):
    (folder / name).write_bytes(content.encode())
    copy_table(store, agent, name, name)
    visit(page, "waiting")
    press(page, "Edit")
    page.get_by_label("note, row 1").fill("new")
    keep_picture(page, "cells")
    press(page, "Apply and review")
    press(page, "Approve")
    expect_status(page, "done")
    assert (folder / name).read_bytes() == content.replace("old", "new").encode()


def test_an_edit_shows_and_counts_in_the_next_turn(page, folder):
    say(page, "keep the rows of costs.csv where amount is over 300 and save them as top.csv")
    press(page, "Edit")
    page.get_by_label("item, row 1").fill("table")
    page.get_by_label("path").fill("best.csv")
    page.keyboard.press("Enter")
    press(page, "Approve")
    press(page, "no")
    expect(page.locator(".edits")).to_contain_text("best.csv")
    assert (folder / "best.csv").read_text().split() == ["item,amount", "table,500", "lamp,400"]
    say(page, "now sort that by amount")
    expect(page.locator(".card").nth(1).locator(".outputs td")).to_have_text(["lamp", "400", "table", "500"])
    page.locator("a.id").first.click()
    expect(page.locator("section .edits")).to_contain_text("best.csv")
    expect(page.locator("section .card")).not_to_contain_text("top.csv")


def test_a_follow_up_says_which_result_it_used(page):
    say(page, "read costs.csv")
    expect(page.locator(".outputs")).to_be_visible()
    say(page, "keep the rows of costs.csv where amount is over 300 and save them as top.csv")
    expect_status(page, "waiting")
    say(page, "sort that by amount")
    expect(page.locator(".card").last).to_contain_text("Used the result of “read costs.csv”")


def test_long_tables_give_their_count_and_a_way_to_the_rest(page, agent, store, folder):
    for size in (12, 300):
        (folder / f"{size}.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(size)))
    agent.run("table.read", {"path": "12.csv"})
    visit(page, "runs")
    expect(page.locator(".outputs")).to_contain_text("10 of 12 rows")
    press(page, "Show all")
    expect(page.locator(".outputs td").last).to_have_text("11")
    copy_table(store, agent, "300.csv", "out.csv")
    visit(page, "waiting")
    expect(page.locator(".prompt")).to_contain_text("of 300 rows")


def test_after_a_restart_the_page_says_to_open_the_new_link(page):
    visit(page, "waiting")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    page.evaluate("() => { sessionStorage.token = 'that-of-an-earlier-server' }")
    expect(page.get_by_text("Open the new link")).to_be_visible()
    expect(page.get_by_text("Nothing is waiting.")).to_be_hidden()


def test_a_run_that_is_finished_or_undone_elsewhere_updates(page, agent, make_agent, store):
    run = copy_table(store, agent, "costs.csv", "out.csv").run
    visit(page, "runs")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    elsewhere = make_agent()
    elsewhere.resume(run).check()
    expect(page.locator(".badge")).to_have_text(["done", "done"])
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    elsewhere.executor.undo(run)
    expect(page.locator(".badge")).to_have_text(["undone", "undone"])


def test_a_double_click_on_run_starts_one_run(page, agent, store):
    store("greet", GREET)
    visit(page, "commands/greet")
    page.get_by_label("who").fill("you")
    page.get_by_role("button", name="Run", exact=True).dblclick()
    expect_status(page, "waiting")
    press(page, "Run")
    press(page, "Approve")
    expect_status(page, "done")
    assert len(agent.executor.runs()) == 1


def test_links_open_in_many_tabs(page, agent):
    agent.run("note", {"text": "x"})
    expect(page.get_by_label("Request")).to_be_visible()
    for _ in range(6):
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Waiting").click(modifiers=["ControlOrMeta"])
        expect(opened.value.locator(".prompt")).to_be_visible()
    press(opened.value, "Approve")
    expect_status(opened.value, "done")


def test_focus_follows_the_work(page, store, effects):
    store("greet", GREET)
    visit(page, "commands/greet")
    expect(page.get_by_label("who")).to_be_focused()
    page.keyboard.type("you\n")
    expect(page.locator(".prompt")).to_be_focused()
    page.get_by_role("button", name="Edit").press("Enter")
    expect(page.locator(".prompt textarea")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" two\n")
    expect(page.locator(".prompt")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_status(page, "done")
    expect(page.locator("article")).to_be_focused()
    assert effects.made == ["hello you two"]


@pytest.mark.parametrize("text_size", ["100%", "200%"])
def test_every_view_fits_a_small_phone(page, store, text_size):
    store("greet", GREET)
    page.set_viewport_size({"width": 320, "height": 568})
    page.evaluate("size => { document.documentElement.style.fontSize = size }", text_size)
    say(page, "read costs.csv, total amount by item, write it to report.md")
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
    keep_picture(page, f"phone-{text_size[:-1]}")
    for view, sign in [
        ("chat", ".prompt"),
        ("commands/greet", ".fields"),
        ("runs", ".prompt"),
        ("schedules/greet", "form"),
        ("waiting", ".prompt"),
    ]:
        visit(page, view)
        expect(page.locator(f"nav [aria-current][href='#/{view.partition('/')[0]}']")).to_be_visible()
        expect(page.locator(sign)).to_be_visible()
        keep_picture(page, f"phone-{text_size[:-1]}-{view.partition('/')[0]}")
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 320, view


def test_leaving_edited_yaml_asks(page, store):
    store("greet", GREET)
    store("other", GREET)
    visit(page, "commands/greet")
    press(page, "YAML", "tab")
    page.get_by_label("YAML").fill("# mine")
    for action, title in (("Cancel", "greet"), ("Discard", "other")):
        expect(page.get_by_label("YAML")).to_have_value("# mine")
        page.locator(".list a", has_text="other").first.click()
        confirm(page, action)
        expect(page.locator("h1")).to_have_text(title)
        assert page.url.endswith(title)


def test_a_broken_command_is_listed_and_mended_from_an_older_version(page, agent):
    agent.registry.save_text("greet", GREET)
    agent.registry.save_text("greet", GREET.replace("hello", "hi")).write_text(GREET + "colour: red\n")
    visit(page, "commands")
    page.locator(".list a", has_text="broken").click()
    expect(page.get_by_role("alert")).to_contain_text("colour")
    press(page, "Versions", "tab")
    page.get_by_text("Version 1").click()
    page.locator("details[open]").get_by_role("button").click()
    expect(page.get_by_label("YAML")).to_have_value(GREET)
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Check and save")
    expect(page.locator("#notice")).to_contain_text("Saved greet, as version")
    assert agent.registry.path("greet").read_text() == GREET


def test_a_fault_inside_a_step_is_marked_on_its_own_line(page, store):
    store("greet", GREET)
    visit(page, "commands/greet")
    press(page, "YAML", "tab")
    page.get_by_label("YAML").fill(GREET.replace("{{ who }}", "{{ whom }}"))
    press(page, "Check and save")
    expect(page.locator(".faulty")).to_have_text("8")


def test_a_table_is_not_imported_as_a_command(page):
    visit(page, "commands")
    page.locator("aside [type=file]").set_input_files(file("costs.csv", COSTS))
    expect(page.get_by_role("alert")).to_contain_text("attach it in the chat")


def test_with_no_model_nothing_can_be_sent_back(page):
    say(page, "read costs.csv, total amount by item, write it to report.md")
    expect(page.get_by_role("button", name="Reject")).to_be_visible()
    expect(page.get_by_role("button", name="Send back")).to_have_count(0)


def test_a_dry_run_shows_its_steps_and_a_missing_file(page, store):
    store("load", steps=[call("a", "table.read", path="gone.csv")])
    visit(page, "commands/load")
    press(page, "Dry run")
    expect_status(page, "dry run")
    expect(page.locator(".steps")).to_contain_text("table.read")
    expect(page.locator(".caution")).to_contain_text("gone.csv")


def test_a_rehearsal_lists_the_writes_and_makes_none(page, store, folder):
    (folder / "in.txt").write_text("<b>tea</b>")
    write = call("b", "file.write", path="out.txt", content="{{ a.text }}")
    store("copy", steps=[call("a", "file.read", path="in.txt"), write])
    visit(page, "commands/copy")
    press(page, "Rehearse")
    expect_status(page, "rehearsed")
    for text in ("file.write", "out.txt", "<b>tea</b>", "1 write listed, and none made."):
        expect(page.locator("article")).to_contain_text(text)
    expect(page.locator("article")).not_to_contain_text("done")
    assert not (folder / "out.txt").exists()
    press(page, "Run")
    press(page, "Approve")
    expect_status(page, "done")
    assert (folder / "out.txt").read_text() == "<b>tea</b>"


def test_a_rehearsal_goes_on_once_its_question_is_answered(page, store, folder):
    (folder / "in.csv").write_text("ann@x.org,Ann\nbo@y.org,Bo\n")
    write = call("b", "table.write", path="out.csv", rows="{{ a.rows }}")
    store("copy", steps=[call("a", "table.read", path="in.csv"), write], outputs={"saved": "{{ b.path }}"})
    visit(page, "commands/copy")
    press(page, "Rehearse")
    press(page, "None: every line is a row")
    expect_status(page, "rehearsed")
    expect(page.locator("article")).to_contain_text("ann@x.org")
    expect(page.locator(".outputs")).to_have_count(0)
    assert not (folder / "out.csv").exists()


def test_a_write_that_cannot_be_previewed_shows_the_fault(page, agent):
    agent.run("file.move", {"source": "gone.txt", "target": "there.txt"})
    visit(page, "waiting")
    expect(page.get_by_role("alert")).to_contain_text("gone.txt")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_a_decline_an_empty_result_and_a_rename_are_told_in_words_that_last(page):
    say(page, "paint the fence")
    expect(page.locator(".head")).to_have_text("declinedNothing was done.")
    say(page, "keep the rows of costs.csv where amount is over 9000")
    expect(page.locator(".outputs")).to_contain_text("Nothing.")
    press(page, "rename")
    page.get_by_label("Your answer").fill("note")
    press(page, "Answer")
    expect(page.get_by_text("is taken")).to_be_visible()
    page.get_by_label("Your answer").fill("dear")
    press(page, "Answer")
    expect(page.get_by_role("link", name="dear")).to_be_visible()
    expect(page.get_by_text("is taken")).to_have_count(0)
    page.reload()
    expect(page.locator(".head .badge")).to_have_text(["declined", "done"])
