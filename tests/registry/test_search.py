import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from command_agent import Command, CommandRegistry
from command_agent.core.errors import Failed, Unavailable

CHORES = {
    "forecast": "Tell whether it will rain tomorrow",
    "invoice": "Bill a customer for this month's work",
    "thumbnails": "Shrink every photo in a folder",
}


class Counting:
    """The real model behind LangChain's interface, noting what it is given."""

    def __init__(self, home, model="first"):
        self.model, self.texts, self.embed = model, [], CommandRegistry(home).embed

    def embed_documents(self, texts):
        self.texts += texts
        return self.embed(texts).tolist()

    def embed_query(self, text):
        return self.embed([text])[0].tolist()


@pytest.fixture(autouse=True)
def chores(store):
    for name, description in CHORES.items():
        store(name, description=description, steps=[])


def best(home, text, **options):
    return CommandRegistry(home, standard=False, **options).search(text, n=1)[0].name


def test_meaning_finds_a_command_with_no_word_in_common(home):
    registry = CommandRegistry(home, standard=False)
    cold, warm = ([c.name for c in registry.search("make my pictures smaller")] for _ in range(2))
    assert cold == warm and cold[0] == "thumbnails" and len(cold) == 3
    assert registry.search("  ") == registry.search("rain", n=0) == []
    assert len(registry.search('"NEAR( * \udc80 OR' + " x" * 50_000)) == 3


def test_a_name_is_read_as_words(home):
    commands = [Command(name=name, call=dict) for name in ("bookTrainTicket", "order_pizza")]
    assert best(home, "I am hungry for Italian food", commands=commands) == "order_pizza"
    assert best(home, "travel by rail", commands=commands) == "bookTrainTicket"


def test_standard_commands_do_not_swamp_a_learned_one(home, store):
    store("big", phrasings=["keep the rows of [rain.csv](source) where amount is over [9](limit)"], steps=[])
    registry = CommandRegistry(home)
    assert registry.search("keep the rows of april.csv where amount is over 50")[0].name == "big"
    assert "file.move" in [command.name for command in registry.search("rename a.txt to b.txt", n=3)]
    assert registry.search("table.sort")[0].name == "table.sort"


def test_only_a_changed_command_is_embedded_and_never_its_values(home, store):
    embeddings = Counting(home)
    registry = CommandRegistry(home, standard=False, embeddings=embeddings)
    registry.search("rain")
    embeddings.texts.clear()
    store("greet", phrasings=["say hello to [Zanzibar](person)"], steps=[])
    assert registry.search("welcome somebody")[0].name == "greet"
    assert best(home, "welcome somebody", embeddings=embeddings) == "greet"
    assert embeddings.texts == ["greet", "say hello to person"]
    registry.forget("greet")
    assert {command.name for command in registry.search("welcome somebody")} == set(CHORES)


def test_other_embeddings_rebuild_the_index(home):
    best(home, "rain", embeddings=Counting(home))
    other = Counting(home, model="second")
    assert best(home, "wet weather", embeddings=other) == "forecast"
    assert set(CHORES.values()) <= set(other.texts)


def test_embeddings_that_differ_in_no_attribute_rebuild_the_index_too(home):
    best(home, "rain", embeddings=Counting(home))
    other = Counting(home)
    other.embed = lambda texts, embed=other.embed: embed(texts)[:, ::-1]
    assert best(home, "wet weather", embeddings=other) == "forecast"
    assert set(CHORES.values()) <= set(other.texts)


@pytest.mark.parametrize("sealed", [True, False])
@pytest.mark.parametrize("pattern", ["*.sqlite3", "*.bin"])
def test_a_damaged_or_deleted_index_is_rebuilt(home, pattern, sealed):
    best(home, "rain")
    for path in (damaged := list((home / "index").rglob(pattern))):
        path.write_bytes(b"junk" * 500)
    if not sealed:
        (home / "index" / "commands" / "seal").unlink()
    assert damaged and best(home, "wet weather") == "forecast"
    shutil.rmtree(home / "index")
    assert best(home, "charge a client") == "invoice"


def test_an_index_that_cannot_be_written_is_a_clear_error(home):
    (home / "index").touch()
    with pytest.raises(Failed, match="Cannot write"):
        best(home, "rain")


def test_a_langchain_store_stands_in_for_chroma_and_keeps_others_documents(home, store):
    from langchain_core.vectorstores import InMemoryVectorStore

    vectors = InMemoryVectorStore(Counting(home))
    vectors.add_texts(["somebody else's pictures"])
    registry = CommandRegistry(home, standard=False, vector_store=vectors)
    assert registry.search("make my pictures smaller")[0].name == "thumbnails"
    registry.forget("thumbnails")
    store("invoice", description="Bake a cake", steps=[])
    assert best(home, "dessert", vector_store=vectors) == "invoice"
    assert len(vectors.store) == 3
    assert not (home / "index" / "commands").exists()


def test_vectors_have_length_one_and_keep_their_order(home):
    registry = CommandRegistry(home)
    rows = registry.embed(["a much longer text about dogs", "", "cat"])
    assert np.allclose(np.linalg.norm(rows, axis=1), 1)
    assert np.allclose(rows[2], registry.embed(["cat"])[0], atol=1e-4)


def test_a_server_that_is_down_is_a_clear_error(home, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("COMMAND_AGENT_CHROMA_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(Unavailable, match="unset COMMAND_AGENT_CHROMA_URL"):
            best(home, "rain")


def test_offline_without_the_model_only_search_stops(tmp_path):
    script = """
from command_agent import AgentError, CommandRegistry
registry = CommandRegistry(standard=False)
try:
    registry.search("rain")
except AgentError as error:
    print(error, registry.require("forecast").name)
"""
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    output = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert "Try again when online" in output and output.endswith("forecast\n")
