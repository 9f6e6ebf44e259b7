"""Finding the models that a user has already: by a key in the settings, or on a local server."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from command_agent.core.errors import ModelFailed
from command_agent.core.settings import Settings
from command_agent.models.providers import AZURE, PROVIDERS, client_options

HOSTED = [name for name, provider in PROVIDERS.items() if provider.needs_key and name != "azure_openai"]
LOCAL = [name for name, provider in PROVIDERS.items() if not provider.needs_key]

_LOCAL_SECONDS = 2
_HOSTED_SECONDS = 15


def find_providers(settings: Settings) -> dict[str, str]:
    """Each provider that can be used now, and how it was found. No hosted service is contacted."""
    with ThreadPoolExecutor() as pool:
        served = pool.map(lambda name: list_models(name, settings), LOCAL)
        running = [name for name, models in zip(LOCAL, served, strict=True) if models]
    keys = {name: PROVIDERS[name].key_name for name in HOSTED}
    found = {name: f"{key} is set" for name, key in keys.items() if settings.get(key)}
    return found | dict.fromkeys(running, "its server is running")


def list_models(name: str, settings: Settings) -> list[str]:
    """The provider's chat models, in its own order. Empty if it does not say."""
    if (provider := PROVIDERS[name]) is AZURE:  # It lists base models, but is called by deployment.
        return []
    try:
        options = client_options(provider, "", settings)
        headers = {"Authorization": f"Bearer {options['api_key']}"}
        if name == "anthropic":
            headers |= {"x-api-key": options["api_key"], "anthropic-version": "2023-06-01"}
        seconds = _HOSTED_SECONDS if provider.needs_key else _LOCAL_SECONDS
        reply = httpx.get(f"{options['base_url']}/models", headers=headers, timeout=seconds)
        names = [str(model["id"]) for model in reply.raise_for_status().json()["data"]]
    except (ModelFailed, httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return []  # Nothing listens there, or some other program does.
    return [model for model in names if "embed" not in model.lower()]
