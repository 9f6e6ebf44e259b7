"""A loop's approval on the page, in Chromium."""

import pytest
from effects import call
from playwright.sync_api import expect
from test_page import agent, browser, keep_picture, page, press, release  # noqa: F401

pytestmark = pytest.mark.integration


def test_a_loop_is_one_table_from_which_items_can_be_left_out(page, agent, store, effects):  # noqa: F811
    titles = ["Budget review", "Sync <b>up</b>", "Planning"]
    events = [{"id": f"013{n}", "title": t, "start": f"2023-12-0{n} 10:00"} for n, t in enumerate(titles, 1)]
    store("cancel", steps=[call("each", "note", text="{{ item.id }}") | {"for_each": events}])
    page.goto(f"{page.url.partition('#')[0]}#/runs/{agent.run('cancel').run}")
    expect(page.locator(".loop")).to_contain_text("Sync <b>up</b>")
    expect(page.locator(".loop")).to_contain_text("(Friday)")
    page.get_by_label("Item 2").uncheck()
    keep_picture(page, "loop")
    press(page, "Approve 2 of 3")
    expect(page.locator(".badge.done").first).to_be_visible()
    assert effects.made == ["0131", "0133"]
