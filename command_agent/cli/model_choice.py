"""The questions with which `setup` arrives at a model that answers."""

from functools import cached_property

from command_agent.channels.console import ConsoleChannel
from command_agent.channels.terminal import say
from command_agent.core.channel import Question, confirm
from command_agent.core.errors import Waiting
from command_agent.core.settings import Settings
from command_agent.models.checks import check_model
from command_agent.models.discovery import HOSTED, LOCAL, find_providers, list_models
from command_agent.models.providers import AZURE, MODEL, PROVIDERS, split_name

Checks = list[tuple[bool, str]]
Values = dict[str, str]

SUGGESTED = "openai:gpt-6.2-sol"

_LONGEST_MENU = 20
_NO_MODEL = "No model: plan only chores whose steps are spelled out"


class _Trial(Settings):
    """The settings as they would be with `values` saved."""

    def __init__(self, values: Values) -> None:
        super().__init__()
        self._values = values

    @cached_property
    def _sources(self) -> list[Values]:
        environment, *files = Settings()._sources
        return [environment | self._values, *files]


def choose_model(settings: Settings, channel: ConsoleChannel, wanted: str | None) -> tuple[Checks, Values]:
    """The model's check, and the settings to save. There are none if it fails, or is set up already."""
    model, retry = wanted or settings.get(MODEL), False
    while values := _ask(settings, channel, model, retry=retry):
        say((f"Trying {values[MODEL]}…", "dim"))
        checks = check_model(_Trial(values))
        works, line = checks[0]
        if works:
            new = {name: value for name, value in values.items() if settings.get(name) != value}
            return checks, new and new | _copies(settings, channel, values)
        if channel.unattended:
            return checks, {}
        say((line, "red"))
        if not confirm(channel, "Choose again?"):
            return checks, {}
        model, retry = None, True
    return check_model(settings), {}


def _ask(settings: Settings, channel: ConsoleChannel, model: str | None, *, retry: bool) -> Values:
    """Ask for the model and for the settings that it lacks. Empty if the person wants none."""
    if not (prefix := split_name(model)[0] if model else _ask_provider(settings, channel)):
        return {}
    values = _ask_access(settings, channel, prefix, retry=retry) if prefix in HOSTED else {}
    return {MODEL: model or f"{prefix}:{_ask_name(_Trial(values), channel, prefix, retry=retry)}"} | values


def _ask_provider(settings: Settings, channel: ConsoleChannel) -> str | None:
    found = find_providers(settings)
    menu = {f"{name} ({how})": name for name, how in found.items()}
    first = next(iter(menu), None)
    menu |= {f"{name} (needs a key)": name for name in HOSTED if name not in found}
    if not found:
        say(f"Found no API key, and no local server ({', '.join(LOCAL)}) with a model.")
    answer = channel.ask(Question("Which provider?", (*menu, _NO_MODEL), first))
    if answer is None and first:
        raise Waiting(f"Found {first}. To use it, answer at a terminal, or pass --yes.")
    if answer is None:
        raise Waiting("No model is set. Answer at a terminal, set an API key, or start a local server.")
    return menu.get(answer)


def _ask_access(settings: Settings, channel: ConsoleChannel, prefix: str, *, retry: bool) -> Values:
    provider, values = PROVIDERS[prefix], {}
    names = [provider.url_name, provider.key_name] if provider is AZURE else [provider.key_name]
    for name in names:
        if retry or not settings.get(name):
            hidden = name == provider.key_name
            hints = ["hidden"] * hidden + ["Enter keeps the present one"] * bool(settings.get(name))
            text = f"{name} ({'; '.join(hints)})" if hints else name
            if answer := (channel.ask(Question(text, secret=hidden)) or "").strip():
                values[name] = answer
    return values


def _ask_name(settings: Settings, channel: ConsoleChannel, prefix: str, *, retry: bool) -> str:
    """Choose a model. `--yes` takes a local server's first; hosted ones differ in price, so it asks."""
    names = list_models(prefix, settings)
    provider, suggested = split_name(SUGGESTED)
    if not retry and prefix == provider and (suggested in names or not names):
        return suggested
    if not retry and len(names) == 1:
        return names[0]
    assumed = names[0] if names and prefix in LOCAL else None
    if 0 < len(names) <= _LONGEST_MENU:
        question = Question("Which model?", tuple(names), assumed)
    else:
        question = Question("The model's name", assumed=assumed, detail=", ".join(names))
    if not (name := channel.ask(question)):
        listed = f" It has {', '.join(names[:_LONGEST_MENU])}." if names else ""
        raise Waiting(f"Name the model: command-agent setup --model {prefix}:NAME.{listed}")
    return name


def _copies(settings: Settings, channel: ConsoleChannel, chosen: Values) -> Values:
    """The key and URL that only this shell or folder has, if the person wants them kept in the home.

    `--yes` takes nothing from a folder's `.env`, since anyone can leave one there.
    """
    if (provider := PROVIDERS.get(split_name(chosen[MODEL])[0])) is None:
        return {}
    home = Settings(folder=settings.home)
    names = [name for name in (provider.url_name, provider.key_name) if name not in chosen]
    copies = {name: value for name in names if (value := settings.get(name)) and not home.in_a_file(name)}
    if not copies:
        return {}
    from_folder = any(map(settings.from_folder, copies))
    source = "this folder's .env" if from_folder else "the environment"
    question = f"Copy {' and '.join(copies)} from {source}, so that schedules and other folders can use it?"
    return copies if confirm(channel, question, assumed=not from_folder) else {}
