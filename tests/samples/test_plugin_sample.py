import shutil
import subprocess
import sys

import pytest
from conftest import SAMPLES


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    base = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(SAMPLES / "plugin", base / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "-t", base / "site", source], check=True
    )
    return base / "site"


@pytest.fixture(autouse=True)
def installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))


def test_its_commands_are_planned_from_their_phrasings_and_keep_their_storage(cli):
    logged = cli("do", "log 2.5 hours on garden", "--planner", "builtin", "--yes", "--json").json
    assert (logged["route"], [step["run"] for step in logged["steps"]]) == ("planned", ["timesheet.log"])
    assert cli("run", "timesheet.log", "hours=9", "project=garden").code == 4
    assert cli("do", "hours spent on garden", "--planner", "builtin", "--no-save").out == "2.5\n"


def test_its_settings_hooks_and_messages(cli, folder):
    (folder / ".env").write_text("TIMESHEET_AUDIT_FILE=audit.log\nTIMESHEET_LONG_DAY=3\n")
    assert "That makes 4 hours today." in cli("run", "timesheet.log", "hours=4", "project=shed", "--yes").err
    assert (folder / "audit.log").read_text().splitlines() == ["opened", "4 hours on 'shed'", "closed"]


def test_packs_lists_shows_disables_and_enables_it(cli):
    assert "timesheet\tenabled\tLog hours by project" in cli("packs").out
    shown = cli("packs", "show", "timesheet").out
    assert all(part in shown for part in ("timesheet.log", "TIMESHEET_LONG_DAY", "@hours"))
    cli("packs", "disable", "timesheet")
    assert cli("run", "timesheet.total", "project=shed").code == 2
    cli("packs", "enable", "timesheet")
    assert cli("run", "timesheet.total", "project=shed").out == "0\n"
    assert "Did you mean 'timesheet'" in cli("packs", "disable", "timeshet").err


def test_a_broken_plugin_is_listed_beside_the_rest(cli, home):
    (home / "plugins").mkdir(parents=True)
    (home / "plugins/faulty.py").write_text("1 / 0")
    states = {pack["name"]: pack["state"] for pack in cli("packs", "--json").json}
    assert (states["faulty"], states["timesheet"]) == ("broken", "enabled")


def test_its_shortcut_shows_a_table_and_what_this_session_did(terminal):
    child = terminal()
    child.expect("›")
    child.sendline("@run timesheet.log hours=1.5 project=Shed --yes")
    child.expect(r"(?s)✓.*›")
    child.sendline("@hours")
    child.expect(r"(?s)shed +1\.5.*you last logged Shed")
