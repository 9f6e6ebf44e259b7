"""The manual's examples run, and its generated pages are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from command_agent import CommandRegistry
from command_agent.execution.check import save_checked

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def test_generated_pages_are_current():
    for name, write in runpy.run_path(DOCS / "generate.py")["PAGES"].items():
        assert (DOCS / name).read_text(encoding="utf-8") == write(), f"{name} is stale: run `make docs`"


def test_the_architecture_adds_a_command_a_kind_and_a_matcher(cli, home):
    for language, file in (("python", home / "plugins/tickets.py"), ("yaml", home / "commands/look.yaml")):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(blocks(DOCS / "architecture.md", language)[0])
    assert "/T-7" in cli("run", "link", "ticket=ticket 7").out
    assert "it has an arrow" in cli("do", "ticket 7 -> look", "--dry-run").err


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_transcripts_are_what_the_program_prints(cli, expenses, folder, page):
    """A line of `...` stands for any lines, and run ids differ."""
    turns = [turn for block in blocks(ROOT / page, "console") for turn in re.split(r"(?m)^\$ ", block)[1:]]
    assert turns
    for turn in turns:
        typed, _, shown = turn.partition("\n")
        program, *words = shlex.split(typed)
        done = None if program == "cat" else cli(*words)
        printed = done.err + done.out if done else (folder / words[0]).read_text()
        lines = [r"(.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines()]
        assert re.fullmatch(re.sub(r"\b[0-9a-f]{12}\b", "[0-9a-f]{12}", "".join(lines)), printed), (
            typed,
            printed,
        )


@pytest.mark.parametrize("code", blocks(DOCS / "python-api.md", "python"), ids=lambda code: code[26:60])
def test_python_examples_run(expenses, code):
    exec(compile(code, "python-api.md", "exec"), {"__name__": "__main__"})


def test_command_file_examples_run(agent, expenses, folder):
    for text in blocks(DOCS / "command-files.md", "yaml"):
        save_checked(CommandRegistry(), re.search(r"^name: (.*)", text, re.M)[1], text)
    agent.run("big-expenses", {"source": "march.csv", "target": "big.csv"}).check()
    (folder / "app.log").write_text("ERROR one\nfine\n")
    assert agent.run("count-errors", {"folder": "."}).check().outputs["text"].strip() == "- app.log: 1"


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)
    }


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_sample_env_lists_every_setting():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "command_agent").rglob("*.py"))
    listed = (ROOT / ".env.sample").read_text()
    assert [name for name in set(re.findall(r"\bCOMMAND_AGENT_[A-Z_]+", source)) if name not in listed] == []


def test_usage_lines_name_the_program():
    page = (DOCS / "cli-reference.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^Usage: (\S+)", page, re.MULTILINE)) == {"command-agent"}
