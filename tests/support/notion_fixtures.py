"""The sample Notion server, for the tests that need it."""

import sys

import pytest
from conftest import SAMPLES

sys.path.append(str(SAMPLES))

from notion_server import NOTES, TOKEN, Fault, NotionServer

__all__ = ["CREATE", "Fault", "serve_notion"]

CREATE = "POST /v1/pages"


@pytest.fixture(name="notion", autouse=True)
def serve_notion(home, monkeypatch):
    """A workspace with the database Notes. It follows `home`, which clears the settings."""
    with NotionServer() as server:
        server.notes = server.workspace.add_database("Notes", NOTES)
        monkeypatch.setenv("COMMAND_AGENT_NOTION_URL", server.url)
        monkeypatch.setenv("NOTION_TOKEN", TOKEN)
        yield server
