"""The page in Chromium. PAGE_SCREENSHOTS names a folder to keep pictures of it in."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serve_fixtures import TOKEN, serving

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


# Not for the whole session: Playwright keeps an event loop running, which would break `asyncio.run`.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, agent, request):
    faults = []
    with serving(agent) as client, browser.new_context(viewport={"width": 1180, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("response", lambda reply: reply.status == 500 and faults.append(reply.url))
        page.goto(f"{client.base_url.join('/')}#token={TOKEN}")
        yield page
        keep_picture(page, request.node.name[:40])
    assert faults == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def keep_picture(page, name):
    if folder := os.environ.get("PAGE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def visit(page, address):
    page.goto(f"{page.url.partition('#')[0]}#/{address}")


def say(page, request):
    page.get_by_label("Request").fill(request)
    page.keyboard.press("Enter")


def expect_status(page, status):
    """Of the last run on the page."""
    expect(page.locator(".head .badge").last).to_have_text(status)


def confirm(page, action):
    page.get_by_role("dialog").get_by_role("button", name=action).click()


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content.encode()}
