import shutil
import subprocess
import sys
from datetime import date, timedelta
from threading import Barrier

import pytest
from conftest import SAMPLES
from model_server import plan, step

from command_agent.cli.app import run_app


@pytest.fixture(autouse=True)
def samples(home, folder):
    """Installed as samples/README.md says."""
    (home / "agents").mkdir(parents=True)
    for path in (SAMPLES / "agents").glob("*.yaml"):
        shutil.copy(path, home / "agents")
    shutil.copytree(SAMPLES / "agents/handbook", folder / "handbook")
    for path in (SAMPLES / "workflows").glob("*.yaml"):
        assert run_app(["import", str(path), "--yes"]) == 0


def test_the_weekly_report_covers_last_week_with_nobody_there(cli, folder):
    monday = date.today() - timedelta(days=date.today().weekday() + 7)
    days = {-1: 1000, 0: 20, 6: 3, 7: 500}
    rows = [f"{monday + timedelta(days=day)},rye,{amount}" for day, amount in days.items()]
    (folder / "orders.csv").write_text("\n".join(["date,product,amount", *rows]))
    done = cli("run", "weekly-report", "source=orders.csv", "--yes", "--quiet")
    assert done.out == f"reports/{monday}-to-{monday + timedelta(days=6)}.md\n"
    assert "|rye|23|" in (folder / done.out.strip()).read_text().replace(" ", "")


@pytest.mark.parametrize(("period", "line"), [("March 2026", "|baguette|40"), ("March 2020", "|product|")])
def test_the_weekly_report_reads_its_own_data_also_for_a_quiet_period(agent, folder, period, line):
    shutil.copy(SAMPLES / "workflows/orders.csv", folder)
    path = agent.run("weekly-report", {"source": "orders.csv", "period": period}).check().outputs["path"]
    assert line in (folder / path).read_text().replace(" ", "")


def test_release_notes_come_from_the_commits_since_a_tag(model, agent, folder):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    commit = ["commit", "--allow-empty", "-m"]
    for words in (["init"], [*commit, "Start"], ["tag", "v1"], [*commit, "Add dark mode"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    assert agent.run("release-notes", {"since": "v1"}).status == "waiting"
    model.script("## Added\n- Dark mode")
    agent.run("release-notes", {"since": "v1"}, allow=["shell.run"]).check()
    assert "- Dark mode" in (folder / "RELEASE_NOTES.md").read_text()
    assert [subject in model.requests[0].prompt for subject in ("Add dark mode", "Start")] == [True, False]
    assert (
        "no new commits"
        in agent.run("release-notes", {"since": "HEAD"}, allow=["shell.run"]).outputs["answer"]
    )


def test_the_guided_reading_asks_three_things_at_once(model, agent, folder):
    together = Barrier(3, timeout=60)

    def reply(body):
        prompt = str(body["messages"])
        if "three questions" in prompt:
            return "QUESTIONS" if "SUMMARY" in prompt else "too early"
        together.wait()
        return (
            "SUMMARY" if "Three sentences" in prompt else "TERMS" if "the terms" in prompt else "BACKGROUND"
        )

    model.script(*[reply] * 4)
    shutil.copy(SAMPLES / "workflows/article.md", folder)
    guide = agent.run("guided-reading", {"article": "article.md"}).check().outputs["guide"]
    assert [word for word in guide.split() if word.isupper()] == [
        "BACKGROUND",
        "SUMMARY",
        "TERMS",
        "QUESTIONS",
    ]


def test_the_debate_goes_on_until_the_moderator_ends_it(model, agent):
    model.script("Fares deter riders", "Someone pays", {"verdict": "Open", "settled": False})
    model.script("Roads are free too", "They should not be", {"verdict": "Against", "settled": True})
    outputs = agent.run("debate", {"motion": "Free buses"}).check().outputs
    assert (len(outputs["rounds"]), outputs["verdict"]) == (2, "Against")
    assert all(
        words in model.requests[3].prompt for words in ("for the motion", "Free buses", "Someone pays")
    )


def test_the_assistant_hands_a_question_to_the_researcher(model, make_agent):
    question, answer = "When must I hand in receipts?", "Within 30 days [expenses.md line 1]."
    ask = step("ask", "agent.ask", agent="researcher", request=question)
    model.script(plan(ask, outputs={"answer": "{{ ask.answer }}"}), answer)
    assert make_agent(profile="assistant").do(question, save=False).check().outputs == {"answer": answer}
    assert "within 30 days of the purchase" in model.requests[1].prompt


def test_the_researcher_answers_from_the_handbook_and_cites_it(model, make_agent):
    model.script("27 days [leave.md line 1].")
    outputs = make_agent(profile="researcher").do("How much vacation do I get?").check().outputs
    assert (outputs["answer"], outputs["sources"][0]) == ("27 days [leave.md line 1].", "leave.md line 1")
    assert "27 days of paid holiday" in model.requests[0].prompt


def test_without_a_model_the_researcher_gives_the_passages(make_agent):
    outputs = make_agent(profile="researcher").do("Where can I park my bike?").check().outputs
    assert outputs["passages"][0]["source"] == "building.txt line 1"


def test_the_demo_replays_a_job_over_tools_on_new_values():
    done = subprocess.run([sys.executable, SAMPLES / "demo.py"], capture_output=True, text=True, check=True)
    assert "Recalled log-work with hours=2.5, project=audit" in done.stderr
    assert done.stdout.endswith("website: 3 hours\naudit: 2.5 hours\n")
