import tarfile
import zipfile

import pytest
from standard import step

from command_agent.commands import archives

pytest_plugins = ["standard"]

EXTRACT = step("archive.extract", path="a.zip", folder="out")


@pytest.fixture
def scans(folder):
    (folder / "scans/old").mkdir(parents=True)
    (folder / "scans/é.txt").write_text("one")
    (folder / "scans/old/b.txt").write_text("two")


def zipped(*names):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "content")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "scans/inside.ZIP"])
def test_what_is_archived_comes_back(chain, scans, folder, name):
    assert chain(step("archive.create", paths=["scans"], path=name)) == {"path": name, "count": 2}
    paths = chain(step("archive.extract", path=name, folder="out"))["paths"]
    assert {p: (folder / p).read_text() for p in paths} == {
        "out/scans/old/b.txt": "two",
        "out/scans/é.txt": "one",
    }


def test_plain_requests_and_undo(agent, scans, folder):
    assert agent.do("list the .txt files in scans, then zip them into a.zip").status == "done"
    result = agent.do("unzip a.zip into out/")
    assert (folder / "out/scans/é.txt").exists()
    agent.executor.undo(result.run)
    assert not (folder / "out").exists()


def test_no_files_leave_the_last_archive_alone(chain):
    zipped("kept.txt")
    assert chain(step("archive.create", paths=[], path="a.zip"))["count"] == 0
    assert zipfile.ZipFile("a.zip").namelist() == ["kept.txt"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["../up.txt"], "outside out"),
        (["..\\up.txt"], "outside out"),
        (["C:/up.txt"], "outside out"),
        (["A.txt", "a.txt"], "twice"),
        (["a", "a/b"], "as a file and as a folder"),
    ],
)
def test_one_bad_entry_stops_it_all(chain, folder, names, message):
    zipped("good.txt", *names)
    assert message in chain(EXTRACT)
    assert [path.name for path in folder.iterdir()] == ["a.zip"]


def test_links_lead_nowhere_else(chain, folder):
    (folder / "out").mkdir()
    (folder / "out/link").symlink_to(folder)
    zipped("link/x.txt")
    assert "outside out" in chain(EXTRACT)
    with tarfile.open("a.tar", "w") as tar:
        tar.add("out/link")
    assert "is a link" in chain(step("archive.extract", path="a.tar", folder="new"))


def test_limits_and_damage(chain, folder, monkeypatch):
    zipped("a.txt", "b.txt")
    content = (folder / "a.zip").read_bytes()
    (folder / "a.zip").write_bytes(b"CONTENT".join(content.rsplit(b"content", 1)))
    assert "not a readable zip" in chain(EXTRACT)
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    assert "is limited to" in chain(EXTRACT)
    assert not (folder / "out").exists()


def test_hidden_files_are_asked_about(chain, scans, folder):
    (folder / "scans/.env").write_text("KEY=1")
    assert chain(step("archive.create", paths=["scans"], path="b.zip")).startswith("waiting")
    zipped(".git/config")
    assert chain(EXTRACT).startswith("waiting")


@pytest.mark.parametrize(
    ("name", "mode", "asks"),
    [
        (".env.local", 0o644, True),
        (".ssh/id", 0o600, True),
        (".gitignore", 0o644, False),
        ("pay", 0o600, False),
    ],
)
def test_an_archive_does_not_give_private_files_away(agent, folder, name, mode, asks):
    (file := folder / "p" / name).parent.mkdir(parents=True)
    file.write_text("x")
    file.chmod(mode)
    result = agent.run("archive.create", {"paths": ["p"], "path": "p.zip"})
    assert result.status == ("waiting" if asks else "done")
    assert asks or not (folder / "p.zip").stat().st_mode & 0o044 & ~mode


def test_a_file_with_other_content_is_not_replaced_unasked(chain, folder):
    zipped("a.txt")
    (folder / "out").mkdir()
    (folder / "out/a.txt").write_text("content")
    assert chain(EXTRACT)["count"] == 1
    (folder / "out/a.txt").write_text("my own edit")
    assert chain(EXTRACT).startswith("waiting")
