"""The reference job: plan, reject with feedback, approve, save, replay, and settle a lost create."""

import json
import subprocess
import sys

import pytest
from conftest import SAMPLES, ScriptedChannel
from model_server import ModelServer, plan, step
from notion_fixtures import CREATE, Fault, serve_notion  # noqa: F401
from run_agent import NAME, REQUEST

from command_agent.core.channel import Approve, Reject

FIRST = (SAMPLES / "notion" / "sourdough.txt").read_text(encoding="utf-8")
SECOND = (SAMPLES / "notion" / "tides.txt").read_text(encoding="utf-8")
FILL = {"fill": {"properties": {"from": ["text"], "hint": "Describe the text."}}}
PLAN = plan(
    step("db", "notion.find_database", database="{{ database_name }}"),
    step("page", "notion.insert", FILL, database="{{ db.id }}", text="{{ text }}"),
    outputs={"page_url": "{{ page.url }}"},
    name=NAME,
    description="Save a text into a Notion database",
)
ASKED = "say what to change"
MANY = {"Title": "Sourdough", "Keywords": ["bread", "yeast", "bacteria", "flour", "baking"]}
THREE = {"Title": "Sourdough", "Keywords": ["bread", "yeast", "baking"]}
TIDES = {"Title": "Tides", "Keywords": ["moon", "sea"]}


@pytest.fixture
def model(home, monkeypatch):
    with ModelServer() as server:
        server.configure(monkeypatch)
        yield server


@pytest.fixture
def stored(store):
    store(NAME, (SAMPLES / "notion" / f"{NAME}.yaml").read_text(encoding="utf-8"))


def texts(notion):
    return [notion.workspace.text(page["id"]) for page in notion.workspace.all("page")]


def test_feedback_refills_the_properties_and_is_kept_for_the_replay(make_agent, notion, model):
    model.script(PLAN, MANY, THREE)
    channel = ScriptedChannel([Reject("at most three keywords"), Approve(), Approve()])
    agent = make_agent(channel=channel)
    first = agent.do(REQUEST, inputs={"text": FIRST, "database_name": "Notes"}, save=NAME)

    assert (first.status, first.route, first.command) == ("done", "planned", NAME), first.error
    assert [proposal.arguments["properties"] for proposal in channel.proposals] == [MANY, THREE]
    assert first.outputs == {"page_url": notion.workspace.all("page")[0]["url"]}
    assert "lactic acid" not in model.requests[0].prompt
    assert "at most three keywords" in model.requests[2].prompt

    model.script(TIDES)
    again = agent.do(REQUEST, inputs={"text": SECOND, "database_name": "Notes"})

    assert (again.status, again.route, len(model.requests)) == ("done", "recalled", 4), again.error
    assert "at most three keywords" in model.requests[3].prompt
    assert "spring tide" in model.requests[3].prompt
    assert texts(notion) == [FIRST, SECOND]


def test_one_fill_fits_a_database_of_another_shape(agent, notion, model, stored):
    columns = {"Name": "title", "Topic": ("select", ["Sea", "Food"]), "Read on": "date", "Sum": "formula"}
    notion.workspace.add_database("Library", columns | {"Where": "place", "Owner": "people"})
    model.script({"Name": "Tides", "Topic": "Sea", "Read on": None, "Where": None, "Owner": None})
    result = agent.run(NAME, {"text": SECOND, "database_name": "Library"})

    assert result.status == "done", result.error
    asked = model.requests[0].body["response_format"]["json_schema"]["schema"]["properties"]
    assert list(asked) == ["Name", "Topic", "Read on", "Where", "Owner"]
    assert "Food" in json.dumps(asked["Topic"])
    assert "Topic: Sea" in notion.workspace.show(notion.workspace.all("page")[0]["id"])


def test_a_filled_update_leaves_the_other_columns(agent, notion, model):
    page = agent.run("notion.insert", {"database": "Notes", "properties": TIDES}).outputs
    model.script({"Title": None, "Keywords": ["ocean"]})
    fill = {"properties": {"hint": "The one keyword is ocean."}}
    steps = [{"id": "tag", "run": "notion.update", "with": {"page": page["id"]}, "fill": fill}]
    assert agent.do("tag the page", plan={"steps": steps}, save=False).status == "done"
    assert "Title: Tides\nKeywords: ['ocean']" in notion.workspace.show(page["id"])


def test_the_job_from_the_command_line(cli, notion, model):
    model.script(PLAN, THREE, TIDES)
    words = ("do", REQUEST, "--file", "text=-", "-i", "database_name=Notes", "--yes")
    first = cli(*words, "--save", NAME, stdin=FIRST)
    assert first.code == 0, first.err
    assert first.out.strip() == notion.workspace.all("page")[0]["url"]
    again = cli(*words, "--json", stdin=SECOND).json
    assert (again["status"], again["route"], again["model"]["calls"]) == ("done", "recalled", 1)
    assert texts(notion) == [FIRST, SECOND]


@pytest.mark.parametrize(("applied", "choice"), [(False, "--redo"), (True, "--skip")])
def test_resume_settles_a_create_that_timed_out(cli, notion, model, stored, applied, choice):
    model.script(TIDES)
    notion.faults.append(Fault(CREATE, "hang", applied=applied))
    words = ("run", NAME, f"text={SECOND}", "database_name=Notes", "--yes", "--json")
    lost = cli(*words, env={"COMMAND_AGENT_NOTION_TIMEOUT": "1"})
    assert lost.code == 5 and "Look for the new page in 'Notes'" in lost.json["error"]

    assert cli("resume", lost.json["run"], "--yes").code == 5
    assert notion.requests.count(CREATE) == 1

    settled = cli("resume", lost.json["run"], choice, "--yes", "--json").json
    assert settled["status"] == "done", settled["error"]
    assert texts(notion) == [SECOND]


def run_sample(name, *answers):
    """Run a sample at a terminal, giving each answer when its prompt appears."""
    pexpect = pytest.importorskip("pexpect")
    sample = pexpect.spawn(sys.executable, [str(SAMPLES / name)], encoding="utf-8", dimensions=(50, 200))
    for prompt, answer in answers:
        sample.expect(prompt, timeout=120)
        sample.sendline(answer)
    sample.expect(pexpect.EOF, timeout=120)
    sample.close()
    assert sample.exitstatus == 0, sample.before
    return sample.before


def test_the_samples_learn_and_replay_at_a_terminal(notion, model):
    model.script(PLAN, MANY, THREE, TIDES)
    run_sample("run_agent.py", (ASKED, "at most three keywords"), (ASKED, "y"))
    shown = run_sample("execute_command.py", (ASKED, "y"))
    assert notion.workspace.all("page")[1]["url"] in shown
    assert "at most three keywords" in model.requests[3].prompt
    assert texts(notion) == [FIRST, SECOND]


def test_the_replay_sample_runs_alone_against_the_sample_server(model, monkeypatch):
    model.script(TIDES)
    with subprocess.Popen([sys.executable, SAMPLES / "notion_server.py"], stdout=subprocess.PIPE) as server:
        try:
            for setting in server.stdout.readline().decode().split()[1:]:
                monkeypatch.setenv(*setting.split("="))
            assert "http://127.0.0.1" in run_sample("execute_command.py", (ASKED, "y"))
        finally:
            server.terminate()
