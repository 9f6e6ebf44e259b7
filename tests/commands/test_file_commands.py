import pytest
from conftest import ScriptedChannel
from standard import step

from command_agent.commands.files import content

pytest_plugins = ["standard"]


@pytest.fixture
def inbox(folder):
    for name in ("a.txt", "B.TXT", "c.md", ".secret.txt", "old/d.txt", ".git/e.txt"):
        (folder / "inbox" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "inbox" / name).write_text(name)
    return folder / "inbox"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("finished", [True, False])
def test_edits_keep_the_way_a_file_was_saved(chain, folder, encoding, end, finished):
    def saved(*lines):
        return (end.join(lines) + end * finished).encode(encoding)

    (folder / "a.txt").write_bytes(saved("the café is blue", "a sofa"))
    chain(
        step("file.read", path="a.txt"),
        step("text.replace", text="{{ s0.text }}", old="blue", new="grün"),
        step("file.write", path="a.txt", content="{{ s1.text }}"),
        step("file.read", path="a.txt"),
        step("text.sort", lines="{{ s3.lines }}"),
        step("file.write", path="a.txt", content="{{ s4.lines }}"),
    )
    assert (folder / "a.txt").read_bytes() == saved("a sofa", "the café is grün")


def test_append_starts_a_new_line_in_the_files_style(agent, folder):
    (folder / "a.txt").write_bytes(b"one\r\ntwo")
    agent.run("file.append", {"path": "a.txt", "content": "three"})
    agent.run("file.append", {"path": "new/b.txt", "content": ["x", 2]})
    assert (folder / "a.txt").read_bytes() == b"one\r\ntwo\r\nthree\r\n"
    assert (folder / "new/b.txt").read_text() == "x\n2\n"


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["B.TXT", "a.txt", "c.md"]),
        ({"pattern": "*.txt", "exclude": "a.txt"}, ["B.TXT"]),
        ({"pattern": "*.txt", "recursive": True}, ["B.TXT", "a.txt", "old/d.txt"]),
        ({"pattern": "*secret*", "hidden": True}, [".secret.txt"]),
    ],
)
def test_listing(agent, inbox, options, names):
    listed = agent.run("file.list", {"folder": "inbox", **options}).outputs
    assert listed == {"paths": [f"inbox/{name}" for name in names], "count": len(names)}


def test_copy_and_move_into_folders(agent, folder, inbox):
    assert agent.run("file.copy", {"source": "inbox/a.txt", "target": "new/"}).outputs == {
        "path": "new/a.txt"
    }
    agent.run("file.move", {"source": "inbox/c.md", "target": "new"})
    agent.run("file.delete", {"path": "inbox/a.txt"})
    assert {path.name: path.read_text() for path in (folder / "new").iterdir()} == {
        "a.txt": "a.txt",
        "c.md": "c.md",
    }
    assert not (inbox / "c.md").exists() and not (inbox / "a.txt").exists()


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("file.write", {"path": "new.txt", "content": "hello"}, "hello"),
        ("file.write", {"path": "inbox/a.txt", "content": "hello"}, "-a.txt\n+hello"),
        ("file.append", {"path": "inbox/a.txt", "content": "hello"}, "+hello"),
        ("file.move", {"source": "inbox/a.txt", "target": "inbox/c.md"}, "Overwrites inbox/c.md"),
        ("file.delete", {"path": "inbox/a.txt"}, "Deletes inbox/a.txt"),
        ("table.write", {"rows": [{"a": 1}], "path": "inbox/c.md"}, "-c.md\n+| a |"),
    ],
)
def test_a_write_is_previewed_and_waits(make_agent, inbox, name, arguments, shown):
    channel = ScriptedChannel()
    assert make_agent(channel=channel).run(name, arguments).status == "waiting"
    assert shown in channel.proposals[0].preview()
    assert (inbox / "a.txt").read_text() == "a.txt"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("file.read", {"path": "inbox/aa.txt"}, "Did you mean 'a.txt'"),
        ("file.read", {"path": "inbox/picture.png"}, "not UTF-8 text"),
        ("file.delete", {"path": "inbox"}, "folder"),
        ("file.write", {"path": "inbox", "content": "x"}, "folder"),
        ("file.write", {"path": "new/", "content": "x"}, "new/ is a folder"),
        ("file.append", {"path": "inbox/a.txt/b", "content": "x"}, "a.txt is a file"),
        ("table.write", {"path": "inbox/a.txt/b.csv", "rows": []}, "a.txt is a file"),
        ("file.move", {"source": "inbox/c.md", "target": "inbox/a.txt/"}, "a.txt is a file"),
        ("file.move", {"source": "inbox/a.txt", "target": "inbox"}, "same file"),
        ("file.list", {"folder": "outbox"}, "no folder"),
    ],
)
def test_mistakes_name_the_cause(agent, inbox, name, arguments, cause):
    (inbox / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + bytes(200))
    assert cause in agent.run(name, arguments).error
    assert (inbox / "a.txt").exists()


def test_an_oversized_file_is_refused(agent, folder):
    with (folder / "huge.txt").open("wb") as file:
        file.truncate(content.MAX_BYTES + 1)
    assert "limit of 200 MB" in agent.run("file.read", {"path": "huge.txt"}).error
