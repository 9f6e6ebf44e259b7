import pytest
from conftest import ScriptedChannel
from effects import call

from command_agent import command
from command_agent.core.channel import Approve

SECRET = 'hunter2-"quoted"-é'


@pytest.fixture
def login():
    @command(effect="read")
    def login(user: str, password: str) -> str:
        """Log in."""
        login.got.append(password)
        if user == "nobody":
            raise ValueError(f"bad password {password!r}")
        return f"{user} used {password}"

    login.got = []
    return login


def assert_hidden(home, *shown):
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"hunter2" not in stored.lower()
    assert "hunter2" not in repr(shown).lower()


@pytest.mark.parametrize("user", ["me", "nobody"])
def test_an_argument_named_like_a_password_reaches_only_its_command(make_agent, login, home, user):
    channel = ScriptedChannel([Approve()])
    plan = {"steps": [call("in_", "login", user=user, password=SECRET)]}
    result = make_agent(login, channel=channel).do(
        f"log in as {user} with {SECRET}", plan=plan, save="log-in"
    )
    assert login.got == [SECRET]
    assert channel.proposals[0].cautions == ("it is passed a secret",)
    assert_hidden(home, result, channel.events, channel.proposals, channel.questions)


@pytest.mark.parametrize("template", ["Bearer {{ secrets.KEY }}", "{{ secrets.KEY | upper }}"])
def test_yes_does_not_pass_a_secret_on_but_allow_does(
    make_agent, effects, store, home, monkeypatch, template
):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_KEY", SECRET)
    store("send", steps=[call("n", "note", text=template)])
    agent = make_agent(*effects.commands)
    waiting = agent.run("send")
    assert (waiting.status, effects.made) == ("waiting", [])
    result = agent.resume(waiting.run, allow=["note"]).check()
    assert SECRET in effects.made[0].lower()
    assert_hidden(home, waiting, result)


def test_resume_asks_for_a_secret_input_again(make_agent, effects, store, home):
    store(
        "pin",
        inputs={"code": {"type": "string", "secret": True}},
        steps=[call("n", "note", text="{{ code }}")],
    )
    agent = make_agent(*effects.commands)
    waiting = agent.run("pin", {"code": SECRET})
    assert "COMMAND_AGENT_SECRET_CODE" in agent.resume(waiting.run, allow=["note"]).error
    channel = ScriptedChannel([Approve()], [SECRET])
    make_agent(*effects.commands, channel=channel).resume(waiting.run).check()
    assert channel.questions[0].secret
    assert effects.made == [SECRET]
    assert_hidden(home, channel.events)


def test_a_provider_key_in_a_file_is_not_shown_or_journaled(agent, folder, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hunter2-0123456789")
    (folder / "notes.txt").write_text("key: sk-hunter2-0123456789\n")
    assert_hidden(home, agent.run("file.read", {"path": "notes.txt"}).check())


@pytest.mark.parametrize("secret", ["hunter2-piped\n", "it's-hunter2", "hunter2" * 20])
@pytest.mark.parametrize("shown", ["{{ password | trim }}", "{{ {password: 1} }}", "{{ password | int }}"])
def test_other_spellings_are_masked_too(make_agent, store, home, secret, shown):
    store("leak", inputs={"password": {}}, steps=[call("s", "shell.run", args=["echo", f"- {shown}"])])
    channel = ScriptedChannel([Approve()])
    result = make_agent(channel=channel).run("leak", {"password": secret})
    assert_hidden(home, result, [(proposal.arguments, proposal.preview()) for proposal in channel.proposals])


def test_a_token_from_one_step_to_the_next_is_not_journaled(make_agent, login, store, home):
    @command(effect="read")
    def issue() -> dict:
        return {"token": SECRET}

    store("job", steps=[call("i", "issue"), call("l", "login", user="me", password="{{ i.token }}")])
    agent = make_agent(issue, login)
    result = agent.resume(agent.run("job").run, allow=["login"]).check()
    assert login.got == [SECRET]
    assert_hidden(home, result)


def test_data_that_looks_like_a_mask_stays_data(make_agent, store, folder, monkeypatch):
    monkeypatch.setenv("COMMAND_AGENT_SECRET_KEY", SECRET)
    (folder / "a.txt").write_text("‹secret:KEY›\n")
    store(
        "job",
        steps=[
            call("r", "file.read", path="a.txt"),
            call("w", "file.write", path="b.txt", content="{{ r.text }}"),
        ],
    )
    make_agent().resume(make_agent(channel=ScriptedChannel()).run("job").run).check()
    assert (folder / "b.txt").read_text() == "‹secret:KEY›\n"


def test_a_masked_plan_does_not_send_the_mask(make_agent, login):
    agent = make_agent(login)
    plan = {"steps": [call("l", "login", user="me", password=SECRET)]}
    masked = agent.do("log in", plan=plan, dry_run=True).plan
    assert (agent.do("log in", plan=masked, allow=["login"]).status, login.got) == ("invalid", [])
