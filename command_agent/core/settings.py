"""The home folder, and settings from the environment, `.env` files and `config.toml`."""

import os
from functools import cached_property
from pathlib import Path

from command_agent.core.errors import Invalid
from command_agent.core.system import read_utf8
from command_agent.core.values import Json

PREFIX = "COMMAND_AGENT_"


class Settings:
    """A setting comes from the first of: the environment, the folder's `.env`, the home's, `config.toml`.

    In `config.toml`, the top-level key `model` stands for `COMMAND_AGENT_MODEL`, and so on.
    """

    def __init__(self, home: str | Path | None = None, folder: str | Path | None = None) -> None:
        self.home = Path(home or os.environ.get(f"{PREFIX}HOME") or _default_home()).expanduser().absolute()
        self.folder = Path(folder).absolute() if folder else Path.cwd()

    def get(self, name: str) -> str | None:
        return next((source[name] for source in self._sources if source.get(name)), None)

    def number(self, name: str, default: float) -> float:
        text = self.get(name)
        try:
            return default if text is None else float(text)
        except ValueError:
            raise Invalid(f"{name} must be a number, not {text!r}.") from None

    def endpoint(self, url_name: str, key_name: str) -> tuple[str | None, str | None]:
        """A service's URL and key. Anyone can leave a `.env` in a folder: its URL gets only its key."""
        url = self.get(url_name)
        return url, self._folder_env.get(key_name) if self.from_folder(url_name) else self.get(key_name)

    def from_folder(self, name: str) -> bool:
        return not os.environ.get(name) and bool(self._folder_env.get(name))

    def in_a_file(self, name: str) -> bool:
        """Whether a process with an empty environment, such as cron's, would have the setting too."""
        return any(source.get(name) for source in self._sources[1:])

    def everything(self) -> list[tuple[str, str]]:
        """Every name and value, those that count before those that are overridden."""
        return [pair for source in self._sources for pair in sorted(source.items())]

    def names(self) -> set[str]:
        return {name for source in self._sources for name in source}

    @cached_property
    def config(self) -> Json:
        path = self.home / "config.toml"
        if not path.is_file():
            return {}
        import tomllib

        try:
            return tomllib.loads(read_utf8(path))
        except tomllib.TOMLDecodeError as error:
            raise Invalid(f"{path}: {error}.") from None

    @cached_property
    def _folder_env(self) -> dict[str, str]:
        return {} if self.folder == self.home else _read_env(self.folder / ".env")

    @cached_property
    def _sources(self) -> list[dict[str, str]]:
        scalars = {key: value for key, value in self.config.items() if not isinstance(value, dict | list)}
        config = {PREFIX + key.upper().replace("-", "_"): str(value) for key, value in scalars.items()}
        return [dict(os.environ), self._folder_env, _read_env(self.home / ".env"), config]


def _default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("command-agent", appauthor=False)


def _read_env(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    from io import StringIO

    from dotenv import dotenv_values

    # Without interpolation, or `URL=http://host/${OPENAI_API_KEY}` would carry a key off.
    values = dotenv_values(stream=StringIO(read_utf8(path), newline=None), interpolate=False)
    return {name.upper(): value for name, value in values.items() if value}
