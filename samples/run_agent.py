"""Plan the job of saving a text into a Notion database, approve it, and keep it as `save-to-notion`.

    python samples/run_agent.py [TEXT_FILE] [DATABASE]

It needs a model and Notion, or notion_server.py in its place: see docs/notion.md.
"""

import argparse
import sys
from pathlib import Path

from command_agent import CommandRegistry, ConsoleChannel, PlanningAgent, Result

NAME = "save-to-notion"
FILES = Path(__file__).with_name("notion")
REQUEST = (
    "Save [the given text](text) into [the given Notion database](database_name). "
    "Output [the URL of the created page](page_url)."
)


def read_inputs(default_file: str) -> dict[str, str]:
    parser = argparse.ArgumentParser(description="Save a text into a Notion database.")
    parser.add_argument("text_file", nargs="?", type=Path, default=FILES / default_file)
    parser.add_argument("database", nargs="?", default="Notes", help="its name, id or link")
    given = parser.parse_args()
    try:
        return {"text": given.text_file.read_text(encoding="utf-8"), "database_name": given.database}
    except (OSError, UnicodeDecodeError) as error:
        parser.error(f"Cannot read {given.text_file}: {error}")


def report(result: Result) -> None:
    if result.status != "done":
        sys.exit(f"{result.status}: {result.error}")
    print(result.outputs["page_url"])


if __name__ == "__main__":
    agent = PlanningAgent(CommandRegistry(), channel=ConsoleChannel())
    report(agent.do(REQUEST, inputs=read_inputs("sourdough.txt"), save=NAME))
