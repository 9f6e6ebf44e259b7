"""Safe use of Chroma, for any index that can be built again from its sources."""

import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from command_agent.core.errors import AgentError, Failed, Invalid, Unavailable
from command_agent.core.settings import PREFIX, Settings
from command_agent.registry.disk import locked, make_folder, write_file, writing

URL = f"{PREFIX}CHROMA_URL"
SERVER_SECONDS = 30

Returned = TypeVar("Returned")


class ChromaIndex:
    """One collection, in `index/NAME` of the home or on the configured server.

    Two processes on an embedded Chroma lose vectors without an error, so it opens briefly, under a lock.
    """

    def __init__(self, settings: Settings, name: str) -> None:
        self._home, self._name, self._url = settings.home, name, settings.get(URL)
        self._folder = settings.home / "index" / name

    def use(self, space: str, work: Callable[[Any], Returned]) -> Returned:
        """Call `work` with the collection, emptied if it was damaged or held another `space` of vectors.

        So `work` must add whatever it finds missing. It is called again after a rebuild.
        """
        _import_chroma()
        with locked(self._home, f"index-{self._name}"):
            if self._url:
                return self._on_server(self._url, space, work)
            with suppress(_ChromaFault), _faults():
                return self._embedded(space, work)
            self._discard()
            try:
                with _faults():
                    return self._embedded(space, work)
            except _ChromaFault as fault:
                raise Failed(
                    f"Cannot build the index in {self._folder}: {fault}. "
                    "Check that the disk has room and the folder is writable."
                ) from None

    def _embedded(self, space: str, work: Callable[[Any], Returned]) -> Returned:
        import chromadb

        with self._unchanged_files():
            try:
                client: Any = chromadb.PersistentClient(str(self._folder), settings=_options())
            except BaseException:
                _drop_cached_client(self._folder)
                raise
            try:
                return work(_collection(client, self._name, space))
            finally:
                client.close()

    @contextmanager
    def _unchanged_files(self) -> Iterator[None]:
        """Discard the index if its files changed while it was closed: damaged ones can crash Chroma."""
        seal = self._folder / "seal"
        with writing(self._folder):
            if seal.is_file() and seal.read_bytes() != _fingerprint(self._folder).encode():
                self._discard()
            make_folder(self._folder)
            seal.unlink(missing_ok=True)
        yield
        with suppress(Failed):
            write_file(seal, _fingerprint(self._folder).encode(), durable=False)

    def _discard(self) -> None:
        with writing(self._folder):
            if self._folder.is_dir():
                shutil.rmtree(self._folder)
            self._folder.unlink(missing_ok=True)

    def _on_server(self, url: str, space: str, work: Callable[[Any], Returned]) -> Returned:
        import chromadb
        import httpx

        if not url.startswith(("http://", "https://")):
            raise Invalid(f"{URL} must be a URL, such as http://localhost:8000.")
        try:
            with _faults():
                # Chroma's client has no timeout of its own, and makes requests as it is built.
                httpx.get(f"{url.rstrip('/')}/api/v2/heartbeat", timeout=SERVER_SECONDS).raise_for_status()
                client: Any = chromadb.HttpClient(url.rstrip("/"), settings=_options())
                client._server._session.timeout = SERVER_SECONDS
                try:
                    return work(
                        _collection(client, f"command-agent-{self._name}-{home_id(self._home)}", space)
                    )
                finally:
                    client.close()
        except _ChromaFault as fault:
            raise Unavailable(
                f"The Chroma server at {URL} failed: {fault}. Start it, or unset {URL} to use a local index."
            ) from None


def home_id(home: Path) -> str:
    """An id that tells apart the homes that share a server."""
    return _short(f"{socket.gethostname()} {home.resolve()}")


class _ChromaFault(Exception):
    pass


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (AgentError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Chroma's Rust code is no Exception.
        raise _ChromaFault(str(error).partition("\n")[0].rstrip(".") or type(error).__name__) from error


def _import_chroma() -> None:
    """Import Chroma, which reads the folder's `.env`. A fault there must not count as a damaged index."""
    try:
        import_module("chromadb")
    except ValueError as error:
        setting = "".join(str(error).splitlines()[1:2]).upper() or "a line"
        raise Invalid(
            f"Chroma cannot read {setting} in the environment or `.env`. Mend or remove it."
        ) from None


def _options() -> Any:
    from chromadb.config import Settings as ChromaSettings

    # Left alone, it would take its settings from any `.env` in the working folder.
    return ChromaSettings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]


def _collection(client: Any, name: str, space: str) -> Any:
    options = {
        "embedding_function": None,
        "configuration": {"hnsw": {"space": "cosine"}},
        "metadata": {"space": _short(space)},
    }
    collection = client.get_or_create_collection(name, **options)
    if collection.metadata == options["metadata"]:
        return collection
    client.delete_collection(name)
    return client.create_collection(name, **options)


def _drop_cached_client(folder: Path) -> None:
    """Forget a client that failed to start, which Chroma would hand out again."""
    from chromadb.api.shared_system_client import SharedSystemClient

    SharedSystemClient._identifier_to_system.pop(str(folder), None)
    SharedSystemClient._identifier_to_refcount.pop(str(folder), None)


def _fingerprint(folder: Path) -> str:
    found = {path: path.stat() for path in folder.rglob("*") if path.is_file() and path.name != "seal"}
    return _short(repr(sorted((path.name, s.st_size, s.st_mtime_ns) for path, s in found.items())))


def _short(text: str) -> str:
    return sha256(ascii(text).encode()).hexdigest()[:16]
