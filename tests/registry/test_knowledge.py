import os
import random

import pytest
from conftest import ScriptedChannel
from sample_documents import write_pdf

from command_agent.core.events import Message, Progress
from command_agent.registry import knowledge, knowledge_documents
from command_agent.registry.embedder import Embedder


@pytest.fixture
def docs(folder):
    (folder / "docs/garden").mkdir(parents=True)
    (folder / "docs/garden/roses.txt").write_text("Prune roses in early spring, above an outward bud.")
    (folder / "docs/bikes.md").write_text("# Bikes\n\nOil the chain every month.\n")
    return folder / "docs"


@pytest.fixture
def channel():
    return ScriptedChannel()


@pytest.fixture
def search(make_agent, channel):
    agent = make_agent(channel=channel)

    def find(query, **more):
        result = agent.run("knowledge.search", {"folder": "docs", "query": query} | more)
        return result.check().outputs["rows"]

    return find


@pytest.fixture
def embedded(monkeypatch):
    """The passages that the real embedder has been given."""
    texts, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, batch: texts.extend(batch) or embed(self, batch))
    return texts


def warnings(channel):
    return [e.content for e in channel.events if isinstance(e, Message) and e.level == "warning"]


def test_passages_are_found_by_meaning_and_cited(docs, search, channel):
    write_pdf(docs / "Guide.PDF", "Welcome to your new kitchen.", "Descale the kettle with vinegar.")
    filler = "The committee met and approved the minutes.\r\n" * 13
    (docs / "notes.md").write_bytes(
        f"{filler}\r\n## Café\r\nThe espresso machine is broken.".encode("utf-16")
    )
    assert search("how do I remove limescale?", limit=1) == [
        {
            "source": "Guide.PDF page 2",
            "file": "Guide.PDF",
            "page": 2,
            "line": None,
            "text": "Descale the kettle with vinegar.",
        }
    ]
    assert search("can I get a coffee?")[0]["source"] == "notes.md line 15"
    assert search("when to cut back flowers")[0]["source"] == "garden/roses.txt line 1"
    assert [(e.done, e.total) for e in channel.events if isinstance(e, Progress)] == [
        (n, 4) for n in range(5)
    ]


def test_only_changed_files_are_embedded_again_and_removed_ones_go(docs, search, embedded):
    search("chain")
    embedded.clear()
    (docs / "garden/roses.txt").rename(docs / "flowers.txt")
    before = (docs / "bikes.md").stat()
    (docs / "bikes.md").write_text("# Bikes\n\nOil the chain every night.\n")
    os.utime(docs / "bikes.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [row["file"] for row in search("chain")] == ["bikes.md", "flowers.txt"]
    assert embedded == ["# Bikes\n\nOil the chain every night."]
    (docs / "bikes.md").unlink()
    assert [row["file"] for row in search("chain")] == ["flowers.txt"]
    (docs / "flowers.txt").unlink()
    assert search("chain") == []


def test_dot_files_and_links_that_lead_out_are_left_out(docs, search, folder):
    (docs / ".private").mkdir()
    for path in (docs / ".diary.md", docs / ".private/diary.md", folder / "outside.md"):
        path.write_text(f"Dear diary, {path}")
    for name, target in {
        "a.md": "../outside.md",
        "b.md": ".diary.md",
        "up": "..",
        "loop.md": "loop.md",
    }.items():
        (docs / name).symlink_to(target)
    os.mkfifo(docs / "pipe.txt")
    assert {row["file"] for row in search("diary")} == {"bikes.md", "garden/roses.txt"}


def test_an_unreadable_file_warns_and_stops_nothing(docs, search, channel, monkeypatch):
    monkeypatch.setattr(knowledge_documents, "MOST_FILE_BYTES", 5_000)
    (docs / "damaged.pdf").write_bytes(b"%PDF-1.7 and no more")
    (docs / "binary.txt").write_bytes(bytes(range(256)))
    (docs / "huge.txt").write_text("word " * 2_000)
    (docs / "empty.md").touch()
    write_pdf(docs / "locked.pdf", "Hidden", password="open sesame")
    write_pdf(docs / "scan.pdf", "")
    assert len(search("chain")) == 2
    left_out = sorted(warning.split()[2] for warning in warnings(channel))
    assert left_out == ["binary.txt.", "damaged.pdf.", "huge.txt.", "locked.pdf.", "scan.pdf."]


def test_no_secret_and_no_text_goes_into_the_index(docs, search, embedded, home, monkeypatch):
    secret = "correct horse\n\nbattery staple"
    monkeypatch.setenv("COMMAND_AGENT_SECRET_WIFI", secret)
    (docs / "wifi.txt").write_text(f"{'Guests may use the network. ' * 20}The password is {secret}")
    seen = str([search("wifi password"), embedded])
    assert ("password" in seen, "horse" in seen, "staple" in seen) == (True, False, False)
    kept = b"".join(path.read_bytes() for path in (home / "index").rglob("*") if path.is_file())
    assert (b"horse" in kept, b"Guests" in kept) == (False, False)


def test_an_interrupted_document_is_finished_by_the_next_search(docs, search, make_agent, monkeypatch):
    (docs / "long.txt").write_text("\n\n".join(f"Part {n}. " + "More words. " * 40 for n in range(4)))
    embed, batches = Embedder.embed, iter([True])

    def stop_at_the_second(self, texts):
        if not next(batches, False):
            raise KeyboardInterrupt
        return embed(self, texts)

    with monkeypatch.context() as patch:
        patch.setattr(knowledge, "_EMBED_BATCH", 3)
        patch.setattr(Embedder, "embed", stop_at_the_second)
        assert make_agent().run("knowledge.search", {"folder": "docs", "query": "x"}).status == "interrupted"
    assert len(search("words", limit=100)) == 6


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"folder": "nowhere"}, "not a folder"),
        ({"query": " "}, "empty"),
        ({"limit": 0}, "limit"),
        ({}, "over the"),
    ],
)
def test_bad_input_and_too_many_documents_are_refused(docs, agent, monkeypatch, inputs, cause):
    monkeypatch.setattr(knowledge_documents, "MOST_FILES", 1)
    assert cause in agent.run("knowledge.search", {"folder": "docs", "query": "x"} | inputs).error


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_a_place_holds_exactly_its_passage_and_no_word_is_lost(folder, name):
    chance = random.Random(7)
    for _ in range(40):
        pieces = [" ", " ", "\n", "\n\n", "\n# ", "\n```\n", "\n---\n", " é😀 "]
        words = [f"w{n}x" for n in range(chance.randrange(600))]
        text = "".join(word + chance.choice(pieces) for word in words)
        parts = knowledge_documents.cut(folder / name, {1: text})
        assert all(text[place.start : place.end] == part for place, part in parts.items())
        assert set(words) <= set(" ".join(parts.values()).split())
