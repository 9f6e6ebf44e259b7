"""Where the commands' vectors are kept: in Chroma, or in a LangChain vector store."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from uuid import NAMESPACE_URL, uuid5

import numpy as np

from command_agent.core.errors import AgentError, Unavailable
from command_agent.core.settings import Settings
from command_agent.registry.chroma import ChromaIndex, home_id
from command_agent.registry.embedder import Embedder, Vectors, normalize
from command_agent.registry.search_text import SearchText

if TYPE_CHECKING:
    from langchain_core.vectorstores import VectorStore

FORMAT = 1

_BATCH = 500  # what an interrupted first index loses at most

Item = TypeVar("Item")
SearchTexts = Mapping[str, SearchText]


class VectorIndex(Protocol):
    def nearest(self, commands: SearchTexts, text: str, n: int, also: Collection[str]) -> dict[str, float]:
        """The similarity of the `n` nearest commands by name, and if it can be told, of those in `also`.

        `commands` is the same object for as long as no command has changed.
        """


def open_vectors(settings: Settings, embedder: Embedder, store: "VectorStore | None") -> VectorIndex:
    return ChromaVectors(settings, embedder) if store is None else LangChainVectors(settings, store)


class ChromaVectors:
    """Chroma answers the first search. A process that searches again keeps a copy of the vectors."""

    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self._chroma, self._embedder = ChromaIndex(settings, "commands"), embedder
        self._searched = False
        self._copied: SearchTexts = {}
        self._rows: dict[str, int] = {}
        self._names: list[str] = []
        self._matrix: Vectors = np.zeros((0, 0), np.float32)

    def nearest(self, commands: SearchTexts, text: str, n: int, also: Collection[str]) -> dict[str, float]:
        vector = self._embedder.embed_query(text)
        space = f"{FORMAT} {self._embedder.name} {len(vector)}"
        if not self._searched:
            found = self._chroma.use(space, lambda held: self._ask(held, commands, vector, n, also))
            self._searched = True
            return found
        if commands is not self._copied:
            self._chroma.use(space, lambda held: self._copy(held, commands))
        # Not `@`, whose threads go on spinning and starve the embedder.
        scores = np.einsum("ij,j->i", self._matrix, vector)
        rows = [*np.argsort(-scores)[:n], *(self._rows[commands[name].key] for name in also)]
        return {self._names[row]: float(scores[row]) for row in rows}

    def _ask(
        self, collection: Any, commands: SearchTexts, vector: Vectors, n: int, also: Collection[str]
    ) -> dict[str, float]:
        self._sync(collection, commands)
        names = {command.key: name for name, command in commands.items()}
        keys = collection.query(query_embeddings=[vector], n_results=min(n, len(names)), include=[])["ids"][0]
        wanted = list({*keys, *(commands[name].key for name in also)})
        return {names[key]: float(row @ vector) for key, row in _fetch(collection, wanted).items()}

    def _copy(self, collection: Any, commands: SearchTexts) -> None:
        self._sync(collection, commands)
        keys = [command.key for command in commands.values()]
        new = _fetch(collection, [key for key in keys if key not in self._rows])
        rows = [new[key] if key in new else self._matrix[self._rows[key]] for key in keys]
        self._matrix = np.array(rows, dtype=np.float32)
        self._rows = {key: row for row, key in enumerate(keys)}
        self._names, self._copied = list(commands), commands

    def _sync(self, collection: Any, commands: SearchTexts) -> None:
        """An id is a hash of the texts, so only what changed is embedded, and no text is stored."""
        wanted = {command.key: command for command in commands.values()}
        held = set(collection.get(include=[])["ids"])
        for keys in _batches([key for key in held if key not in wanted]):
            collection.delete(ids=keys)
        for keys in _batches([key for key in wanted if key not in held]):
            collection.upsert(ids=keys, embeddings=self._centroids([wanted[key] for key in keys]))

    def _centroids(self, commands: list[SearchText]) -> Vectors:
        texts = list(dict.fromkeys(text for command in commands for text, _ in command.parts))
        rows = dict(zip(texts, self._embedder.embed(texts), strict=True))
        sums = [sum(rows[text] * weight for text, weight in command.parts) for command in commands]
        return normalize(np.array(sums, dtype=np.float32))


class LangChainVectors:
    """The store embeds the texts itself. Its scores follow no common scale, so only its order is used."""

    def __init__(self, settings: Settings, store: "VectorStore") -> None:
        self._store, self._home = store, home_id(settings.home)
        self._sent: SearchTexts = {}

    def nearest(self, commands: SearchTexts, text: str, n: int, also: Collection[str]) -> dict[str, float]:
        try:
            if commands is not self._sent:
                self._sync(commands)
            found = [document.metadata for document in self._store.similarity_search(text, k=n)]
            ours = [entry["command"] for entry in found if entry.get("home") == self._home]
            self._delete([name for name in ours if name not in commands])
        except AgentError:
            raise
        except Exception as error:  # Each store raises its own kinds.
            raise Unavailable(f"The vector store {type(self._store).__name__} failed: {error}") from error
        return {name: 4 / (rank + 8) for rank, name in enumerate(ours) if name in commands}

    def _sync(self, commands: SearchTexts) -> None:
        self._delete([name for name in self._sent if name not in commands])
        for batch in _batches([p for name, p in commands.items() if self._sent.get(name) != p]):
            held: dict[str, str] = {}
            with suppress(NotImplementedError):
                documents = self._store.get_by_ids([self._id(command.name) for command in batch])
                held = {document.metadata["command"]: document.page_content for document in documents}
            if new := [command for command in batch if held.get(command.name) != command.text]:
                self._delete([command.name for command in new if command.name in held])
                self._store.add_texts(
                    [command.text for command in new],
                    [{"command": command.name, "home": self._home} for command in new],
                    ids=[self._id(command.name) for command in new],
                )
        self._sent = commands

    def _delete(self, names: list[str]) -> None:
        if names:  # with no ids, some stores delete everything
            with suppress(NotImplementedError):
                self._store.delete([self._id(name) for name in names])

    def _id(self, name: str) -> str:
        """Some stores take only UUIDs."""
        return str(uuid5(NAMESPACE_URL, f"command-agent:{self._home}/{name}"))


def _fetch(collection: Any, keys: list[str]) -> dict[str, Vectors]:
    replies = (collection.get(ids=batch, include=["embeddings"]) for batch in _batches(keys))
    return {key: row for reply in replies for key, row in zip(reply["ids"], reply["embeddings"], strict=True)}


def _batches(items: Sequence[Item]) -> Iterator[list[Item]]:
    return (list(items[start : start + _BATCH]) for start in range(0, len(items), _BATCH))
