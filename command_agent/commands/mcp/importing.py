"""Reading the `mcpServers` JSON of other programs as `[mcp.NAME]` tables, with the secrets set apart."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePath
from typing import Any

from command_agent.commands.mcp.config import AUTH_SCHEME, REFERENCE, ServerConfig, is_credential
from command_agent.core.errors import Invalid
from command_agent.core.secrets import SECRET_PREFIX
from command_agent.core.settings import Settings
from command_agent.core.values import Json, map_leaves

# Neither `autoApprove` nor `reads` is among them: a file brings no approvals.
_TAKEN = ("command", "args", "env", "cwd", "url", "headers")
_UNDERSTOOD = (*_TAKEN, "serverUrl", "httpUrl", "type", "transport", "disabled")
_COMMENT_OR_LAST_COMMA = re.compile(
    r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])', re.DOTALL
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]+)(?=@)")
# Where a secret stands after its name: in JSON, in a query or a header, and in a header with no space.
_AFTER_NAME = (
    r"""(?P<quote>["'])(?P<name>{})(?P=quote)\s*:\s*(?P=quote)(?P<secret>(?:\\.|(?!(?P=quote))[^\\])+)""",
    r"(?<![\w-])(?P<name>{})(?:=|: )(?P<secret>[^&]+)",
    r"^(?P<name>{}):(?P<secret>[^\s/].*)",
)
_BEARER = r"(?i)\b(?P<name>Bearer) +(?P<secret>[\w.~+/=-]+)"


class NoServers(Invalid):
    """The file is JSON, but has no list of servers."""


def other_programs() -> dict[str, Path]:
    """The files in which other programs list the user's own servers.

    A project's files, such as `.mcp.json`, are not among them, since anyone can leave one in a folder.
    """
    from platformdirs import user_config_path

    home, applications = Path.home(), user_config_path(roaming=True)
    files = {
        "Claude Desktop": applications / "Claude" / "claude_desktop_config.json",
        "Claude Code": home / ".claude.json",
        "Cursor": home / ".cursor" / "mcp.json",
        "VS Code": applications / "Code" / "User" / "mcp.json",
        "GitHub Copilot": home / ".copilot" / "mcp-config.json",
        "Windsurf": home / ".codeium" / "windsurf" / "mcp_config.json",
        "Gemini CLI": home / ".gemini" / "settings.json",
        "LM Studio": home / ".lmstudio" / "mcp.json",
    }
    return {program: path for program, path in files.items() if path.is_file()}


@dataclass
class Import:
    """The servers read so far. `secrets` are the settings they refer to; `notes` say what was left out."""

    settings: Settings
    taken: Collection[str]
    packs: Collection[str]
    tables: dict[str, Json] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, text: str, path: str) -> None:
        for label, entry in _servers(text, path).items():
            name = re.sub(r"[^A-Za-z0-9_-]+", "-", label).strip("-_")
            if reason := self._reason_to_skip(name, entry):
                self.notes.append(f"Left out {label}: {reason}.")
                continue
            try:
                self.tables[name] = self._table(name, entry)
            except Invalid as error:
                raise Invalid(f"{path}, server {label!r}: {error}") from None
            if ignored := [key for key in entry if key not in _UNDERSTOOD]:
                self.notes.append(f"Left out of {label}: {', '.join(ignored)}.")

    def _reason_to_skip(self, name: str, entry: Any) -> str:
        if not isinstance(entry, dict):
            return "it is not a JSON object"
        if name in self.tables or name in self.taken:
            return f"there is a server named {name} already"
        if name in self.packs:
            return f"a pack is named {name}. Rename the server in that file, for example to {name}-mcp"
        if PurePath(str(entry.get("command"))).stem == "command-agent":
            return "it is command-agent itself"
        return "it is disabled" if entry.get("disabled") else ""

    def _table(self, name: str, entry: Json) -> Json:
        entry = {"url": entry.get("serverUrl") or entry.get("httpUrl")} | entry
        table: Json = map_leaves(_with_own_references, {key: entry[key] for key in _TAKEN if entry.get(key)})
        if "url" in table and (kind := entry.get("type") or entry.get("transport")):
            table["transport"] = "sse" if kind == "sse" else "http"
        config = ServerConfig.from_table(name, table)
        flags = ["", *(word if word.startswith("-") and "=" not in word else "" for word in config.args)]
        hidden = {
            "args": [self._hide(name, flag, word) for flag, word in zip(flags, config.args, strict=False)],
            "env": {key: self._hide(name, key, value) for key, value in config.env.items()},
            "headers": {key: self._hide(name, key, value) for key, value in config.headers.items()},
            "url": self._hide(name, "", config.url),
        }
        return {key: hidden.get(key, value) for key, value in table.items()}

    def _hide(self, server: str, key: str, value: str) -> str:
        """The value with a reference in place of each part that is recognisably a secret."""

        def named(found: re.Match[str]) -> str:
            return found[0].removesuffix(found["secret"]) + self._refer(
                server, found["name"], found["secret"]
            )

        if is_credential(key) and not value.startswith("--"):
            return self._refer(server, key, value)
        value = _URL_PASSWORD.sub(lambda found: found[1] + self._refer(server, "password", found[2]), value)
        names = "|".join(sorted(filter(is_credential, set(re.findall(r"[\w-]+", value)))))
        for pattern in [*(form.format(names) for form in _AFTER_NAME if names), _BEARER]:
            value = re.sub(pattern, named, value)
        return value

    def _refer(self, server: str, key: str, value: str) -> str:
        secret = AUTH_SCHEME.sub("", value, count=1)
        if REFERENCE.search(value) or secret.lower() in ("", "true", "false", "none", "0", "1"):
            return value
        stem = _identifier(f"{server}_{key}")
        labels = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        label = next(label for label in labels if self._held(SECRET_PREFIX + label) in (None, secret))
        self.secrets[SECRET_PREFIX + label] = secret
        return f"{value.removesuffix(secret)}{{{{ secrets.{label} }}}}"

    def _held(self, setting: str) -> str | None:
        return self.secrets.get(setting) or self.settings.get(setting)


def _servers(text: str, path: str) -> Json:
    try:
        # Editors allow comments and trailing commas in these files.
        document = json.loads(
            _COMMENT_OR_LAST_COMMA.sub(_only_strings, _COMMENT_OR_LAST_COMMA.sub(_only_strings, text))
        )
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not JSON: {error}.") from None
    match document:
        case {"mcpServers": dict(servers)} | {"servers": dict(servers)} | {"mcp": {"servers": dict(servers)}}:
            return servers
    raise NoServers(
        f'{path} has no "mcpServers" object. Give the JSON file in which another program lists them.'
    )


def _only_strings(found: re.Match[str]) -> str:
    return found[1] or "\n" * found[0].count("\n")


def _with_own_references(value: Any) -> Any:
    """VS Code's `${input:x}` is a value that it prompts for, which here is a secret."""
    if not isinstance(value, str):
        return value
    value = value.replace("${workspaceFolder}", ".").replace("${userHome}", "${HOME}")
    return re.sub(r"\$\{input:([^}]+)\}", lambda found: f"{{{{ secrets.{_identifier(found[1])} }}}}", value)


def _identifier(text: str) -> str:
    return re.sub(r"[^A-Z0-9]+", "_", text.upper())
