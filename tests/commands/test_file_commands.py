import os
import random
from datetime import datetime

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


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", ["text", "lines"])
def test_an_edit_that_changes_nothing_leaves_the_bytes(chain, folder, seed, form):
    chance = random.Random(seed)
    lines = ["".join(chance.choices('a é,\t"日\f\u2028{}', k=chance.randrange(6))) for _ in range(6)]
    end, encoding = chance.choice(["\n", "\r\n", "\r"]), chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    (folder / "a.txt").write_bytes(saved := (end.join(lines) + chance.choice(["", end])).encode(encoding))
    written = chain(
        step("file.read", path="a.txt"), step("file.write", path="a.txt", content=f"{{{{ s0.{form} }}}}")
    )
    assert (written, (folder / "a.txt").read_bytes()) == ({"path": "a.txt"}, saved)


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
    assert (listed["paths"], listed["count"]) == ([f"inbox/{name}" for name in names], len(names))
    assert [(row["path"], row["size"]) for row in listed["files"]] == [(f"inbox/{n}", len(n)) for n in names]
    assert all(datetime.fromisoformat(row["modified"]) <= datetime.now() for row in listed["files"])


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


def test_another_encoding_is_named_and_never_guessed(agent, folder):
    (folder / "a.txt").write_bytes("café\n".encode("cp1252"))
    old = {"path": "a.txt", "encoding": "cp1252"}
    assert "give its encoding" in agent.run("file.read", {"path": "a.txt"}).error
    assert "no encoding 'rot13'" in agent.run("file.read", old | {"encoding": "rot13"}).error
    agent.run("file.append", old | {"content": "5 €"}).check()
    assert agent.run("file.read", old).outputs["lines"] == ["café", "5 €"]
    assert "cp1252 cannot hold" in agent.run("file.write", old | {"content": "日"}).error
    agent.run("file.write", {"path": "a.txt", "content": "thé"}).check()
    assert (folder / "a.txt").read_bytes() == "thé".encode("cp1252")


@pytest.mark.parametrize(("name", "reader"), [("a.PDF", "document.read"), ("a.xlsx", "table.read")])
def test_a_file_that_is_not_plain_text_names_its_reader(agent, folder, name, reader):
    (folder / name).write_text("%PDF-1.4")
    assert reader in agent.run("file.read", {"path": name}).error


@pytest.mark.parametrize("name", ["~$lock.txt", "~root", "~"])
def test_a_listed_name_with_a_tilde_is_that_file(chain, folder, name):
    (folder / name).write_text("mine")
    assert chain(step("file.list"), step("file.read", path="{{ s0.paths[0] }}"))["text"] == "mine"


def test_a_name_that_is_not_utf8_stops_the_listing_unless_left_out(agent, folder):
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("x")
    assert r"caf\xe9.txt is not UTF-8" in agent.run("file.list").error
    assert agent.run("file.list", {"exclude": "caf*"}).outputs["count"] == 0


def test_append_takes_a_log_of_any_size(agent, folder):
    with (folder / "huge.log").open("wb") as file:
        file.write(b"line\r\n" * 20_000)
        file.truncate(content.MAX_BYTES + 1)
    agent.run("file.append", {"path": "huge.log", "content": "end"}).check()
    with (folder / "huge.log").open("rb") as file:
        file.seek(content.MAX_BYTES)
        assert file.read() == b"\0\r\nend\r\n"


@pytest.mark.parametrize("name", ["file.move", "file.copy"])
def test_a_target_folder_that_has_gone_does_not_become_a_file(agent, inbox, folder, name):
    result = agent.run(name, {"source": "inbox/a.txt", "target": "archive"})
    assert result.status == "waiting" and "no folder archive" in result.error
    assert not (folder / "archive").exists()


def test_a_move_onto_a_read_only_file_asks(agent, inbox):
    (inbox / "c.md").chmod(0o444)
    assert "read-only" in agent.run("file.move", {"source": "inbox/a.txt", "target": "inbox/c.md"}).error
