import sys
from pathlib import Path

import pytest

from command_agent import CommandRegistry
from command_agent.core.errors import Failed, Invalid

SHOUT = '''
from command_agent import command

@command(effect="read", name="{name}")
def shout(text: str) -> str:
    """Upper-case a text."""
    return text.upper()
'''
LOUD = """
from command_agent import Pack, command

print("imported")

@command(effect="read")
def shout(text: str) -> str:
    print("called")
    return text.upper()

pack = Pack(
    name="loud",
    description="Noise",
    commands=[shout],
    start=lambda context: print("started"),
    close=lambda: print("closed"),
)
"""
WEATHER = """
from pathlib import Path
from command_agent import Command, Pack

events = []
pack = Pack(
    name="weather",
    description="Forecasts",
    commands=[Command(name="forecast", call=dict, phrasings=["will it rain"])],
    phrasings=Path(__file__).with_name("phrasings.yaml"),
    start=lambda context: events.append(context()),
    close=lambda: events.append("closed"),
)
"""


@pytest.fixture
def plugin(home):
    def drop(name, text):
        (home / "plugins").mkdir(parents=True, exist_ok=True)
        (home / "plugins" / f"{name}.py").write_text(text)

    return drop


@pytest.fixture
def weather(tmp_path, monkeypatch):
    """A pack laid out as an installer leaves it."""
    site = tmp_path / "site"
    (metadata := site / "weather-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: weather\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[command_agent.packs]\nweather = weather_pack:pack\n")
    (site / "weather_pack.py").write_text(WEATHER)
    (site / "phrasings.yaml").write_text("forecast: [weather]\n")
    (site / "__pycache__").mkdir()
    monkeypatch.syspath_prepend(site)
    yield site
    sys.modules.pop("weather_pack", None)


def test_a_plugin_file_adds_commands_and_edits_are_seen(home, plugin):
    plugin("loud", SHOUT.format(name="shout"))
    assert CommandRegistry(home).resolve("shout").call({"text": "a"}) == "A"
    plugin("loud", SHOUT.format(name="yell"))
    assert CommandRegistry(home, standard=False).names() == ["yell"]


@pytest.mark.parametrize("text", ["\n1 / 0", "\ndef (", "import sys\nsys.exit(3)"])
def test_a_broken_plugin_warns_once_and_stops_no_other(home, plugin, text):
    plugin("broken", text)
    plugin("loud", SHOUT.format(name="shout"))
    registry = CommandRegistry(home, standard=False)
    registry.warn = (warnings := []).append
    assert registry.resolve("shout")
    assert registry.problems() == warnings
    assert "broken.py" in warnings[0] and "line 2" in warnings[0]


def test_a_plugin_cannot_replace_a_standard_name_even_if_its_pack_is_off(home, plugin):
    plugin("aaa", SHOUT.format(name="file.read"))
    registry = CommandRegistry(home)
    assert "path" in registry.resolve("file.read").parameters
    assert any("'file.read' belongs to 'file'" in problem for problem in registry.problems())
    registry.enable("file", False)
    assert "file.read" not in registry.names()
    with pytest.raises(Invalid, match="disabled"):
        registry.require("file.read")


def test_an_installed_pack_is_imported_only_when_it_is_used(home, weather, store):
    store("job", steps=[])
    assert CommandRegistry(home, standard=False).names() == ["forecast", "job"]
    del sys.modules["weather_pack"]
    registry = CommandRegistry(home)
    assert registry.resolve("job") and registry.resolve("file.read")
    assert "weather_pack" not in sys.modules
    assert registry.resolve("forecast")
    assert "weather_pack" in sys.modules


def test_phrasings_come_from_the_packs_file_too(home, weather):
    assert CommandRegistry(home, standard=False).native()[0].phrasings == ("will it rain", "weather")
    (weather / "phrasings.yaml").write_text("forecast: 3\n")
    registry = CommandRegistry(home, standard=False)
    assert registry.native()[0].phrasings == ("will it rain",)
    assert "phrasings.yaml, line 1" in registry.problems()[0]


def test_switching_a_pack_off_lasts_and_keeps_it_unloaded(home, weather):
    CommandRegistry(home).enable("weather", False)
    registry = CommandRegistry(home, standard=False)
    assert [(status.name, status.enabled) for status in registry.packs()] == [("weather", False)]
    assert registry.resolve("forecast") is None
    assert "weather_pack" not in sys.modules
    registry.enable("weather", True)
    assert registry.packs()[0].pack.description == "Forecasts"
    with pytest.raises(Invalid, match="Did you mean 'weather'"):
        registry.enable("wether", False)


def test_hooks_run_once_and_a_failed_start_is_tried_again(home, weather):
    registry = CommandRegistry(home, standard=False)
    forecast = registry.require("forecast")
    with pytest.raises(Failed, match="'weather' did not start: ZeroDivisionError"):
        registry.start(forecast, lambda: 1 / 0)
    for _ in range(2):
        registry.start(forecast, lambda: "started")
    for _ in range(2):
        registry.close()
    assert sys.modules["weather_pack"].events == ["started", "closed"]


@pytest.mark.parametrize(("name", "was_loaded"), [("shout", True), ("loud.shout", False)])
def test_a_disabled_plugins_command_says_why_it_is_missing(home, plugin, name, was_loaded):
    plugin("loud", SHOUT.format(name=name))
    if was_loaded:
        CommandRegistry(home).require(name)
    CommandRegistry(home).enable("loud", False)
    with pytest.raises(Invalid, match=r"disabled.*packs enable loud"):
        CommandRegistry(home).require(name)


def test_what_a_plugin_prints_stays_out_of_listings_and_batches(plugin, cli, folder):
    plugin("loud", LOUD)
    (folder / "rows.csv").write_text("text\na\nb\n")
    for words in (["list"], ["packs"], ["show", "shout"]):
        done = cli(*words, "--json")
        assert done.json and "imported" in done.err
    done = cli("batch", "shout", "rows.csv", "--json")
    assert done.json["status"] == "done"
    assert all(word in done.err for word in ("imported", "started", "called", "closed"))


@pytest.mark.parametrize("name", ["file", "weather"])
@pytest.mark.parametrize("on", [True, False])
def test_a_plugin_file_cannot_have_another_packs_name(home, plugin, weather, name, on):
    plugin(name, SHOUT.format(name="shout"))
    CommandRegistry(home).enable(name, on)
    registry = CommandRegistry(home)
    [problem] = registry.problems()
    assert f"{name}.py" in problem and "Another pack has that name. Rename" in problem
    assert registry.resolve("shout") is None
    assert bool(registry.resolve("file.read") and registry.resolve("forecast")) == on


@pytest.mark.parametrize("file", ["mail", "notify"])
def test_a_users_command_wins_over_a_pack_that_came_later(home, plugin, file):
    plugin(file, SHOUT.format(name="mail.send"))
    for _ in ("loaded", "known from the cache"):
        registry = CommandRegistry(home)
        assert list(registry.resolve("mail.send").parameters) == ["text"]
        assert (registry.names().count("mail.send"), registry.problems()) == (1, [])
        assert "query" in registry.resolve("sql.query").parameters


@pytest.mark.parametrize("name", ["python", "sql"])
def test_an_mcp_server_keeps_the_name_of_a_pack_that_came_later(home, name):
    home.mkdir(exist_ok=True)
    server = Path(__file__).parents[1] / "support/mcp_toy_server.py"
    (home / "config.toml").write_text(
        f"[mcp.{name}]\ncommand = {sys.executable!r}\nargs = {[str(server), str(home)]!r}\n"
    )
    registry = CommandRegistry(home)
    [status] = [status for status in registry.packs() if status.name == name]
    assert (status.standard, status.problem, bool(status.pack.commands)) == (False, None, True)
    assert not {"sql.query", "python.compute"} & {n for n in registry.names() if n.startswith(name)}
    registry.close()
