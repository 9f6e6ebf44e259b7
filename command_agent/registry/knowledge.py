"""A folder of documents, searched by meaning.

The index holds vectors and places but no text, which is read from the files when a passage is found.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from command_agent.commands.documents import CONVERTERS, NO_TEXT, is_pdf
from command_agent.core.context import Context
from command_agent.core.errors import Failed
from command_agent.core.secrets import Secrets
from command_agent.core.values import Json
from command_agent.registry.chroma import ChromaIndex
from command_agent.registry.knowledge_documents import (
    SUFFIXES,
    Place,
    cut,
    find_documents,
    read_pages,
)
from command_agent.registry.registry import CommandRegistry

FORMAT = 1
MOST_PASSAGES = 200_000

_EMBED_BATCH, _ID_BATCH = 64, 5_000


class Knowledge:
    """A passage's id is its document's digest, how many passages that has, and its place."""

    def __init__(self, folder: Path, registry: CommandRegistry, context: Context, secrets: Secrets) -> None:
        self._folder, self._context, self._secrets = folder.resolve(), context, secrets
        self._embedder = registry.embedder()
        name = f"knowledge-{sha256(bytes(self._folder)).hexdigest()[:12]}"
        self._index = ChromaIndex(registry.settings, name)

    def search(self, query: str, limit: int) -> list[Json]:
        """Bring the index up to date, and give the nearest passages, best first."""
        if not self._folder.is_dir():
            raise Failed(f"{self._folder} is not a folder. Name the folder that holds the documents.")
        documents = find_documents(self._folder, self._skip)
        if not documents:
            self._context.tell(f"{self._folder} holds no documents ({', '.join(SUFFIXES)}).", "warning")
        vector = self._embedder.embed_query(self._secrets.mask(query))

        def nearest(collection: Any) -> list[str]:
            self._update(collection, documents)
            return list(collection.query(query_embeddings=[vector], n_results=limit, include=[])["ids"][0])

        ids = self._index.use(f"{FORMAT} {self._embedder.name} {len(vector)}", nearest)
        return list(self._rows(ids, documents))

    def _update(self, collection: Any, documents: dict[str, Path]) -> None:
        held: dict[tuple[str, int], list[str]] = defaultdict(list)
        for offset in range(0, collection.count(), _ID_BATCH):
            for id in collection.get(include=[], limit=_ID_BATCH, offset=offset)["ids"]:
                digest, count, *_ = id.split()
                held[digest, int(count)].append(id)
        # A document with too few passages was cut short by an interruption.
        whole = {digest for (digest, count), ids in held.items() if digest in documents and len(ids) == count}
        stale = [id for (digest, _), ids in held.items() if digest not in whole for id in ids]
        for start in range(0, len(stale), _ID_BATCH):
            collection.delete(ids=stale[start : start + _ID_BATCH])
        new = {digest: path for digest, path in documents.items() if digest not in whole}
        passages = self._passages(new, MOST_PASSAGES - collection.count())
        while batch := dict(islice(passages, _EMBED_BATCH)):
            collection.upsert(ids=list(batch), embeddings=self._embedder.embed(list(batch.values())))

    def _passages(self, documents: dict[str, Path], room: int) -> Iterator[tuple[str, str]]:
        label = f"Indexing {self._folder.name}"
        for done, (digest, path) in enumerate(documents.items()):
            self._context.progress(label, done, len(documents))
            try:
                parts = cut(path, read_pages(path, self._secrets))
                if is_pdf(path) and not parts:
                    raise Failed(f"It {NO_TEXT}")
            except Failed as fault:
                self._skip(path, str(fault))
                continue
            if (room := room - len(parts)) < 0:
                raise Failed(
                    f"{self._folder} is over the limit of {MOST_PASSAGES:,} passages. Search a subfolder."
                )
            for (page, start, end), text in parts.items():
                yield f"{digest} {len(parts)} {page} {start} {end}", self._secrets.mask(text)
        if documents:
            self._context.progress(label, len(documents), len(documents))

    def _rows(self, ids: list[str], documents: dict[str, Path]) -> Iterator[Json]:
        read = lru_cache(maxsize=8)(partial(read_pages, secrets=self._secrets))
        for digest, _, *numbers in map(str.split, ids):
            path, place = documents[digest], Place(*map(int, numbers))
            try:
                text = read(path, only=place.page)[place.page]
            except Failed as fault:
                self._skip(path, str(fault))
                continue
            file, page, line = self._name(path), place.page if is_pdf(path) else None, None
            if not page and path.suffix.lower() not in CONVERTERS:  # whose lines are not the file's own
                line = text.count("\n", 0, place.start) + 1
            yield {
                "source": file + (f" page {page}" if page else f" line {line}" if line else ""),
                "file": file,
                "page": page,
                "line": line,
                "text": self._secrets.mask(text[place.start : place.end]),
            }

    def _skip(self, path: Path, reason: str) -> None:
        self._context.tell(f"Left out {self._name(path)}. {reason}", "warning")

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()
