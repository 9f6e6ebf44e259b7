"""Embeddings from a provider, in place of the local model."""

from collections.abc import Callable
from functools import cache
from typing import Any

from command_agent.core.errors import ModelFailed
from command_agent.core.secrets import Secrets
from command_agent.core.settings import PREFIX, Settings
from command_agent.models.failures import explain_error
from command_agent.models.providers import (
    PROVIDERS,
    Connection,
    client_options,
    split_name,
    unusable_provider,
)

EMBEDDINGS = f"{PREFIX}EMBEDDINGS"

Embed = Callable[[list[str]], list[list[float]]]

# Gemini takes no larger batch, and OpenAI no text of more than about 8,000 tokens.
_BATCH = 100
_LONGEST_TEXT = 4_000


def configured_embeddings(settings: Settings) -> tuple[str, Embed] | None:
    """The name and function of the configured embeddings; None for the local default."""
    if not (name := settings.get(EMBEDDINGS)):
        return None
    connected = cache(lambda: _connect(name, settings))

    def embed(texts: list[str]) -> list[list[float]]:
        connection, secrets = connected(), Secrets(settings)
        try:
            vectors: list[list[float]] = connection.client.embed_documents(
                [secrets.mask(text)[:_LONGEST_TEXT] or " " for text in texts]
            )
        except Exception as error:  # Each provider's package raises its own kinds.
            raise ModelFailed(explain_error(error, connection, settings, secrets)) from None
        return vectors

    return name, embed


def _connect(model: str, settings: Settings) -> Connection:
    prefix, name = split_name(model)
    if (provider := PROVIDERS.get(prefix)) is None:
        return Connection(model, _other_embeddings(prefix, name))
    options = client_options(provider, name, settings)
    from langchain_openai import OpenAIEmbeddings

    # With the length check it would download a tokenizer and send token ids, which only OpenAI takes.
    client = OpenAIEmbeddings(model=name, check_embedding_ctx_length=False, chunk_size=_BATCH, **options)
    return Connection(model, client, provider=provider, url=options["base_url"])


def _other_embeddings(prefix: str, name: str) -> Any:
    from langchain.embeddings import init_embeddings

    try:
        return init_embeddings(name, provider=prefix)
    except Exception as error:
        raise unusable_provider(prefix, error) from None
