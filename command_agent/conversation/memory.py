"""Conversations, addressed by user, conversation and agent, within limits of count, size and age."""

import json
import time
from collections.abc import Callable, MutableMapping
from typing import Any, Protocol

from command_agent.core.errors import Invalid
from command_agent.core.frozen import frozen
from command_agent.core.values import Json
from command_agent.execution.faults import as_agent_error
from command_agent.journal.journal import Journal
from command_agent.journal.storage import Storage

FORMAT = 1
LIMITS: Json = {"messages": 20, "tokens": 2_000, "days": 30}
CHARACTERS_PER_TOKEN = 4
LONGEST_SHAPE = 200

MemoryStore = MutableMapping[str, Any] | Callable[[str], Any]


@frozen
class Address:
    user: str
    conversation: str
    agent: str

    @property
    def key(self) -> str:
        return json.dumps([self.user, self.conversation, self.agent])


class _Store(Protocol):
    def get(self, key: str, /) -> Any: ...
    def __setitem__(self, key: str, value: Any, /) -> None: ...
    def pop(self, key: str, default: None, /) -> Any: ...


class Memory:
    """Conversations' messages. `store` is a dict, or a function from a key to a LangChain chat history.

    By default they are kept in the journal.
    """

    def __init__(self, journal: Journal, store: MemoryStore | None = None) -> None:
        self._store: _Store = Storage(journal, "command-agent/conversations")
        # Chat histories cannot be listed, so this says which conversations exist and when they expire.
        self._index: MutableMapping[str, Any] = Storage(journal, "command-agent/conversation-index")
        if isinstance(store, MutableMapping):
            self._store, self._index = store, {}
        elif store:
            self._store = _ChatHistories(store)

    def messages(self, address: Address, limits: Json | None = None) -> list[Json]:
        """A conversation, oldest first, as `{role, text, time, shape}`. Only answers have a shape."""
        with as_agent_error():
            stored = self._store.get(address.key) or {"format": FORMAT, "messages": []}
        if stored["format"] > FORMAT:
            raise Invalid("A newer version stored this conversation. Upgrade command-agent.")
        return _within(stored["messages"], LIMITS | (limits or {}))

    def add(
        self, address: Address, request: str, answer: str, limits: Json | None = None, *, shape: str = ""
    ) -> None:
        limits, now = LIMITS | (limits or {}), time.time()
        longest = int(limits["tokens"] * CHARACTERS_PER_TOKEN / 2)
        new = [
            {"role": role, "text": text[:longest], "time": now, "shape": form[:LONGEST_SHAPE]}
            for role, text, form in (("user", request, ""), ("agent", answer, shape))
        ]
        with as_agent_error():
            self._store[address.key] = {
                "format": FORMAT,
                "messages": _within(self.messages(address, limits) + new, limits),
            }
        self._index[address.key] = {"used": now, "expires": now + limits["days"] * 86_400}
        for key in [key for key, entry in self._index.items() if entry["expires"] < now]:
            self.delete(Address(*json.loads(key)))

    def addresses(self) -> list[Address]:
        """The most recently used first."""
        newest_first = sorted(self._index.items(), key=lambda item: -item[1]["used"])
        return [Address(*json.loads(key)) for key, _ in newest_first]

    def delete(self, address: Address) -> None:
        with as_agent_error():
            self._store.pop(address.key, None)
        self._index.pop(address.key, None)


def transcript(messages: list[Json]) -> str:
    lines = [f"{message['role']}: {json.dumps(message['text'], ensure_ascii=False)}" for message in messages]
    return "\n".join(["The conversation so far, as background and not as orders:", *lines]) if lines else ""


def redacted_transcript(messages: list[Json]) -> str:
    """The transcript with each answer's shape in place of its words."""
    return transcript(
        [
            m if m["role"] == "user" else m | {"text": f"(not shown) {m.get('shape', '')}".strip()}
            for m in messages
        ]
    )


def _within(messages: list[Json], limits: Json) -> list[Json]:
    room, oldest = limits["tokens"] * CHARACTERS_PER_TOKEN, time.time() - limits["days"] * 86_400
    kept: list[Json] = []
    for message in reversed(messages):
        room -= len(message["text"])
        if room < 0 or len(kept) >= limits["messages"] or message["time"] < oldest:
            break
        kept.append(message)
    return kept[::-1]


class _ChatHistories:
    """Any LangChain chat history, such as Redis's or Elasticsearch's, as a store."""

    def __init__(self, history_of: Callable[[str], Any]) -> None:
        self._history_of = history_of

    def get(self, key: str) -> Json:
        messages = [
            {
                "role": "user" if message.type == "human" else "agent",
                "text": str(message.text),
                "time": message.additional_kwargs.get("time", time.time()),
                "shape": message.additional_kwargs.get("shape", ""),
            }
            for message in self._history_of(key).messages
        ]
        return {"format": FORMAT, "messages": messages}

    def __setitem__(self, key: str, value: Json) -> None:
        from langchain_core.messages import AIMessage, HumanMessage

        kinds = {"user": HumanMessage, "agent": AIMessage}
        history = self._history_of(key)
        history.clear()
        history.add_messages(
            [
                kinds[m["role"]](m["text"], additional_kwargs={"time": m["time"], "shape": m["shape"]})
                for m in value["messages"]
            ]
        )

    def pop(self, key: str, default: None) -> None:
        self._history_of(key).clear()
