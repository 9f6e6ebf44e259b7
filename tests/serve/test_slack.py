import json
import random

import pytest
from conftest import ScriptedChannel
from effects import Plans, call
from serve_fixtures import eventually
from slack_server import APP_TOKEN, BOT_TOKEN, CHANNEL, Slack, is_valid, parts

from command_agent import AgentError, CommandRegistry, PlanningAgent
from command_agent.channels import slack as layout
from command_agent.core.prompt import Prompt
from command_agent.journal import prompts
from command_agent.serve.desk import Desk
from command_agent.serve.slack import SlackApprovals

FIRST, SECOND, STRANGER = "U0FIRST", "U0SECOND", "U0STRANGER"


@pytest.fixture(autouse=True)
def slack(home, monkeypatch):
    server = Slack()
    monkeypatch.setenv("SLACK_BOT_TOKEN", BOT_TOKEN)
    monkeypatch.setenv("SLACK_APP_TOKEN", APP_TOKEN)
    for name, value in {"URL": server.url, "CHANNEL": CHANNEL, "USERS": f"{FIRST}, {SECOND}"}.items():
        monkeypatch.setenv(f"COMMAND_AGENT_SLACK_{name}", value)
    monkeypatch.setattr("command_agent.serve.slack.SECONDS_BETWEEN_SWEEPS", 0.05)
    monkeypatch.setattr("command_agent.serve.slack.SECONDS_AFTER_A_FAULT", 0.05)
    yield server
    server.close()


@pytest.fixture
def agent(make_agent, effects):
    return make_agent(*effects.commands, channel=ScriptedChannel())


def posted(slack, number=0):
    return eventually(lambda: slack.messages[number:])[0]


def says(message, text):
    return eventually(lambda: text in json.dumps(message["blocks"]))


def warnings(agent):
    return " ".join(str(getattr(event, "content", "")) for event in agent.executor.channel.events)


def test_only_a_listed_user_can_approve_and_only_once(slack, agent, effects, store):
    store("twice", steps=[call("a", "note", text="one"), call("b", "note", text="two")])
    with SlackApprovals(Desk(agent)):
        agent.run("twice")
        message = posted(slack)
        slack.click(message, "Approve", STRANGER)
        assert eventually(lambda: slack.whispers)[0]["user"] == STRANGER and effects.made == []
        slack.click(message, "Approve", FIRST)
        says(message, f"*Approved* by <@{FIRST}>")
        slack.click(message, "Approve", SECOND)
        says(eventually(lambda: slack.whispers[1:])[0], "answered already")
        slack.click(posted(slack, 1), "Reject", SECOND)
        says(posted(slack, 1), "Refused.")
    assert (effects.made, len(slack.messages)) == (["one"], 2)
    assert not any(part.get("type") == "button" for m in slack.messages for part in parts(m["blocks"]))


def test_a_loop_is_one_message_and_items_can_be_left_out(slack, agent, effects, store):
    store("many", steps=[call("each", "note", text="{{ item }}") | {"for_each": [*"abc"]}])
    with SlackApprovals(Desk(agent)):
        agent.run("many")
        slack.click(message := posted(slack), "Leave some out", FIRST)
        slack.submit(eventually(lambda: slack.views)[0], "2", FIRST)
        says(message, "Done.")
    assert (effects.made, len(slack.messages)) == (["a", "c"], 1)


def test_approve_covers_only_the_calls_that_fit_in_the_message(slack, agent, effects, store):
    texts = [f"{number:03} {'x' * 150}" for number in range(100)]
    store("many", steps=[call("each", "note", text="{{ item }}") | {"for_each": texts}])
    with SlackApprovals(Desk(agent)):
        agent.run("many")
        slack.click(message := posted(slack), "Approve", FIRST)
        posted(slack, 1)
    assert effects.made == [text for text in texts if text in json.dumps(message["posted"])] != texts


def test_a_command_line_run_is_posted_once_and_approved_after_a_restart(slack, agent, cli, folder):
    assert cli("run", "file.write", "path=a.txt", "content=<!channel> *hi*").code == 4
    with SlackApprovals(Desk(agent)):
        message = posted(slack)
    assert says(message, "&lt;!channel&gt; *hi*") and "<!channel>" not in json.dumps(message)
    assert "mrkdwn" not in json.dumps(message)
    eventually(lambda: not slack.sockets)
    with SlackApprovals(Desk(agent)):
        slack.click(message, "Approve", FIRST)
        says(message, "Done.")
    assert ((folder / "a.txt").read_text().strip(), len(slack.messages)) == ("<!channel> *hi*", 1)


def test_feedback_brings_a_new_proposal(slack, make_agent, effects):
    planner = Plans(*({"steps": [call("a", "note", text=text)]} for text in ("long", "short")))
    agent = make_agent(*effects.commands, channel=ScriptedChannel(), planner=planner)
    agent.do("jot it down", save=False)
    with SlackApprovals(Desk(agent)):
        slack.click(posted(slack), "Feedback", FIRST)
        slack.submit(eventually(lambda: slack.views)[0], "make it brief", FIRST)
        says(posted(slack, 1), "short")
    assert "make it brief" in planner.tasks[1].setback and effects.made == []
    assert says(posted(slack), "Sent back")


@pytest.mark.parametrize("choices", [["tea", "coffee"], []])
def test_a_question_is_answered_with_a_button_or_a_form(slack, agent, choices):
    waiting = agent.run("human.ask", {"question": "Which?", "choices": choices})
    with SlackApprovals(Desk(agent)):
        slack.click(posted(slack), "coffee" if choices else "Answer", FIRST)
        if not choices:
            slack.submit(eventually(lambda: slack.views)[0], "coffee", FIRST)
        says(posted(slack), "Done.")
    assert agent.executor.runs(waiting.run)[0].outputs == {"result": "coffee"}


def test_a_post_outlasts_outages_and_closes_when_answered_elsewhere(slack, agent, make_agent, effects):
    slack.faults += [429, 500]
    waiting = agent.run("note", {"text": "x"})
    with SlackApprovals(Desk(agent)):
        message = posted(slack)
        make_agent(*effects.commands).resume(waiting.run)
        says(message, "outside Slack")
        slack.click(message, "Approve", FIRST)
        eventually(lambda: slack.whispers)
    assert (effects.made, len(slack.messages)) == (["x"], 1) and "try_later" in warnings(agent)


def test_a_run_that_is_resumed_while_it_is_looked_at_asks_nothing(agent, make_agent, effects, monkeypatch):
    waiting = agent.run("note", {"text": "x"})

    def load_after_a_resume(journal, run):
        monkeypatch.setattr(prompts, "load", load)
        make_agent(*effects.commands).resume(waiting.run)
        return load(journal, run)

    load = prompts.load
    monkeypatch.setattr(prompts, "load", load_after_a_resume)
    assert (Desk(agent).waiting(), effects.made) == ([], ["x"])


def test_a_run_asks_nothing_once_a_resume_has_cleared_its_prompt(agent, make_agent, effects, monkeypatch):
    waiting, seen, clear = agent.run("note", {"text": "x"}), [], prompts.clear
    monkeypatch.setattr(prompts, "clear", lambda *given: (clear(*given), seen.append(Desk(agent).waiting())))
    make_agent(*effects.commands).resume(waiting.run)
    assert (seen, effects.made) == ([[]], ["x"])


def test_a_click_that_reaches_another_home_is_not_swallowed(slack, agent, effects, tmp_path):
    other = PlanningAgent(CommandRegistry(tmp_path / "other"), ScriptedChannel())
    agent.run("note", {"text": "x"})
    with SlackApprovals(Desk(agent)):
        with pytest.raises(AgentError, match="listener already"), SlackApprovals(Desk(agent)):
            pass
        with SlackApprovals(Desk(other)):
            eventually(lambda: len(slack.sockets) == 2 and "another socket" in warnings(other))
            slack.click(posted(slack), "Approve", FIRST)
            says(eventually(lambda: slack.whispers)[0], "click again")
        eventually(lambda: len(slack.sockets) == 1)
        slack.click(posted(slack), "Approve", FIRST)
        says(posted(slack), "Done.")
    assert effects.made == ["x"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SLACK_BOT_TOKEN", "", "needs SLACK_BOT_TOKEN"),
        ("SLACK_APP_TOKEN", "xapp-wrong", "invalid_auth"),
        ("COMMAND_AGENT_SLACK_USERS", "@someone", "member ids"),
    ],
)
def test_faulty_settings_are_explained(cli, name, value, message):
    stopped = cli("serve", "--slack", "--port", "0", env={name: value})
    assert stopped.code != 0 and message in stopped.err


def test_any_text_fits_the_limits_and_stays_plain():
    dice = random.Random(1)

    def text():
        pieces = dice.sample(["a", "😀", "&", "<@U1>", "\n", " ", "\x1b", "\ud800"], dice.randint(1, 3))
        return "".join(dice.choices(pieces, k=dice.choice([0, 1, 74, 600, 3_000, 3_001])))

    for _ in range(100):
        fields = {name: text() for name in ("title", "command", "preview", "question", "step", "problem")}
        fields |= {"arguments": {"a": text()}, "origins": {"a": "you"}, "cautions": (text(),)}
        choices = (text(),) * dice.choice([0, 2, 26])
        prompt = Prompt(id="1", kind=dice.choice(["approval", "question"]), choices=choices, **fields)
        blocks = layout.describe(prompt) + layout.buttons(prompt)
        assert is_valid(blocks) and "<" not in json.dumps(blocks)
