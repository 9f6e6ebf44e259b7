"""From `provider:name` and the settings to a LangChain chat model."""

import atexit
import gc
import os
import re
from functools import cache
from typing import Any
from urllib.parse import quote

from command_agent.core.errors import ModelFailed, suggest
from command_agent.core.frozen import frozen
from command_agent.core.settings import PREFIX, Settings
from command_agent.core.values import Json

MODEL = f"{PREFIX}MODEL"
FILL_MODEL = f"{PREFIX}FILL_MODEL"
TIMEOUT = f"{MODEL}_TIMEOUT"
REPLY_MODE = f"{MODEL}_REPLY_MODE"
MAX_TOKENS = f"{MODEL}_MAX_TOKENS"

REPLY_MODES = ("json_schema", "json_object", "text")
DEFAULT_TIMEOUT = 120

_ACCOUNT_HEADERS = {
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


@frozen
class Provider:
    """A service that speaks OpenAI's Chat Completions protocol."""

    url_name: str
    key_name: str
    url: str | None
    reply_mode: str = "json_schema"
    needs_key: bool = True
    limit_name: str = "max_tokens"


def _named(prefix: str, url: str, **differences: Any) -> Provider:
    return Provider(f"{prefix}_BASE_URL", f"{prefix}_API_KEY", url, **differences)


AZURE = Provider("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", None, limit_name="max_completion_tokens")
PROVIDERS = {
    "openai": _named("OPENAI", "https://api.openai.com/v1", limit_name="max_completion_tokens"),
    "azure": AZURE,
    "azure_openai": AZURE,
    "deepseek": _named("DEEPSEEK", "https://api.deepseek.com/v1", reply_mode="json_object"),
    "gemini": _named("GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "anthropic": _named("ANTHROPIC", "https://api.anthropic.com/v1", reply_mode="text"),
    "ollama": _named("OLLAMA", "http://127.0.0.1:11434/v1", needs_key=False),
    "lmstudio": _named("LMSTUDIO", "http://127.0.0.1:1234/v1", needs_key=False),
    "llamacpp": _named("LLAMACPP", "http://127.0.0.1:8080/v1", needs_key=False),
}


@frozen
class Connection:
    """A LangChain model, with what is needed to ask it for JSON and to explain its failures."""

    name: str
    client: Any
    reply_mode: str = "text"
    provider: Provider | None = None
    url: str | None = None


def connect(model: Any, settings: Settings) -> Connection:
    """A connection to `model`, which is `provider:name` or a LangChain chat model. Nothing is sent yet."""
    if not isinstance(model, str):
        name = getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__
        return Connection(str(name), model, _reply_mode(settings, "text"))
    prefix, name = split_name(model)
    if (provider := PROVIDERS.get(prefix)) is None:
        return Connection(model, _other_chat(prefix, name, settings), _reply_mode(settings, "text"))
    client, options = client_options(provider, name, settings), _options(settings)
    reply_mode = _reply_mode(settings, provider.reply_mode)
    if limit := options.pop("max_tokens", None):
        # LangChain would rename it to what only OpenAI and Azure read.
        options["extra_body"] = {provider.limit_name: limit}
    chat = _chat_class()(model=name, use_responses_api=False, stream_usage=True, **client, **options)
    return Connection(model, chat, reply_mode, provider, client["base_url"])


@cache
def _chat_class() -> Any:
    """Import ChatOpenAI with the garbage collector off: scanning its thousands of classes costs a second."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        from langchain_openai import ChatOpenAI
    finally:
        if collecting:
            gc.enable()
    atexit.register(gc.freeze)
    return ChatOpenAI


def split_name(model: str) -> tuple[str, str]:
    prefix, _, name = model.strip().partition(":")
    if not prefix or not name:
        raise ModelFailed(
            f"{model!r} is not a model's full name. Write it as provider:name, "
            f"where the provider is one of {', '.join(PROVIDERS)}."
        )
    return prefix.lower(), name


def client_options(provider: Provider, name: str, settings: Settings) -> Json:
    """The URL, key and timeout. All are always given, or the client would look in the environment."""
    own_url, key = settings.endpoint(provider.url_name, provider.key_name)
    if not (url := own_url or provider.url):
        raise ModelFailed(f"{provider.url_name} is not set. Set it to your resource's endpoint.")
    if not url.lower().startswith(("http://", "https://")):
        raise ModelFailed(f"{provider.url_name} is not a URL. It must start with http:// or https://.")
    if not key and provider.needs_key and not own_url:
        raise ModelFailed(f"{provider.key_name} is not set. Set it in the environment or a .env file.")
    key = (key or "none").strip()
    if not (key.isascii() and key.isprintable()):
        raise ModelFailed(f"{provider.key_name} holds characters that no key has. Copy the key again.")
    is_openai = provider is PROVIDERS["openai"]
    headers = {} if is_openai and not settings.from_folder(provider.url_name) else _no_inherited_headers(key)
    options: Json = {"base_url": url.rstrip("/"), "api_key": key, "timeout": _timeout(settings)}
    if provider is AZURE:
        options |= _azure_address(options["base_url"], name, settings)
        headers["api-key"] = key
    elif not is_openai and re.fullmatch(r"\w+://[^/]+/?", url):
        options["base_url"] += "/v1"
    return options | {"default_headers": headers}


def _no_inherited_headers(key: str) -> dict[str, str]:
    """Blanks for the headers that the client takes from the environment, which are meant for OpenAI."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    names += [header for variable, header in _ACCOUNT_HEADERS.items() if os.environ.get(variable)]
    blanks = {name: "" for name in names if name.lower() != "authorization"}
    return blanks | {"Authorization": f"Bearer {key}"}


def _azure_address(endpoint: str, deployment: str, settings: Settings) -> Json:
    root = endpoint.removesuffix("/openai/v1")
    if version := settings.get("AZURE_OPENAI_API_VERSION") or settings.get("OPENAI_API_VERSION"):
        url = f"{root}/openai/deployments/{quote(deployment, safe='')}"
        return {"base_url": url, "default_query": {"api-version": version}}
    return {"base_url": f"{root}/openai/v1"}


def _other_chat(prefix: str, name: str, settings: Settings) -> Any:
    from langchain.chat_models import init_chat_model

    options: Json = _options(settings) | {"timeout": _timeout(settings)}
    try:
        return init_chat_model(name, model_provider=prefix, **options)
    except Exception as error:  # Each provider's package raises its own kinds.
        raise unusable_provider(prefix, error) from None


def unusable_provider(prefix: str, error: Exception) -> ModelFailed:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return ModelFailed(
        f"Cannot use the provider {prefix!r}: {cause}.{suggest(prefix, PROVIDERS)} "
        f"These need no other package: {', '.join(PROVIDERS)}."
    )


def _options(settings: Settings) -> Json:
    """The model options that the user set. None has a default, since each is refused by some model."""
    options: Json = {}
    if settings.get(f"{MODEL}_TEMPERATURE"):
        options["temperature"] = settings.number(f"{MODEL}_TEMPERATURE", 0)
    if effort := settings.get(f"{MODEL}_REASONING_EFFORT"):
        options["reasoning_effort"] = effort
    if settings.get(MAX_TOKENS):
        options["max_tokens"] = int(positive(settings, MAX_TOKENS, 1))
    return options


def positive(settings: Settings, name: str, default: float) -> float:
    if not 0 < (number := settings.number(name, default)) < 1e9:
        raise ModelFailed(f"{name} must be a number above 0, not {settings.get(name)!r}.")
    return number


def _timeout(settings: Settings) -> float:
    return positive(settings, TIMEOUT, DEFAULT_TIMEOUT)


def _reply_mode(settings: Settings, default: str) -> str:
    if (mode := settings.get(REPLY_MODE) or default) not in REPLY_MODES:
        raise ModelFailed(f"{REPLY_MODE} must be one of {', '.join(REPLY_MODES)}, not {mode!r}.")
    return mode
