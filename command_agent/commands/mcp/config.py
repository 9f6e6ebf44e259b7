"""One `[mcp.NAME]` table of `config.toml`, and the settings that its values refer to."""

import json
import re
from dataclasses import field, replace
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import Any

from command_agent.core.documents import check_document
from command_agent.core.errors import Invalid
from command_agent.core.frozen import frozen
from command_agent.core.secrets import SECRET_PREFIX, Secrets, is_secret
from command_agent.core.settings import Settings
from command_agent.core.values import Json, as_text

REFERENCE = re.compile(
    r"\{\{\s*secrets\.(?P<secret>\w+)\s*\}\}|\$\{(?:env:)?(?P<variable>\w+)(?::-(?P<default>[^}]*))?\}"
)
AUTH_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token) +)?", re.IGNORECASE)

_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)
_CREDENTIAL = re.compile(r"(^|[_-])(key|pat|pass|auth|cookie|credentials?|dsn)$", re.IGNORECASE)
_TEXT = {"type": "string", "minLength": 1}
_SCALAR = {"type": ["string", "number", "boolean"]}
_TABLE = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "command": _TEXT,
        "args": {"type": "array", "items": _SCALAR},
        "env": {"type": "object", "additionalProperties": _SCALAR},
        "cwd": _TEXT,
        "url": _TEXT,
        "headers": {"type": "object", "additionalProperties": _SCALAR},
        "oauth": {
            "type": "object",
            "additionalProperties": False,
            "properties": dict.fromkeys(
                ("issuer", "client_id", "client_secret", "redirect_uri", "scope"), _TEXT
            ),
            "dependentRequired": {
                "client_id": ["issuer"],
                "issuer": ["client_id"],
                "client_secret": ["client_id"],
            },
        },
        "transport": {"enum": ["http", "sse"]},
        "timeout": {"type": "number", "exclusiveMinimum": 0, "maximum": 86_400},
        "reads": {"type": "array", "items": _TEXT},
        "trust_hints": {"type": "boolean"},
    },
}


@frozen(kw_only=True)
class ServerConfig:
    """A server's table as written. `resolved` fills in its references, `credentials` and `home`."""

    name: str
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    oauth: dict[str, str] = field(default_factory=dict)
    transport: str = ""
    timeout: float = 60
    reads: list[str] = field(default_factory=list)
    trust_hints: bool = False
    credentials: dict[str, str] = field(default_factory=dict)
    home: Path = Path()

    @classmethod
    def from_table(cls, name: str, table: Any) -> "ServerConfig":
        if not _NAME.fullmatch(name):
            raise Invalid(f"{name!r} cannot name a server. Use up to 64 letters, digits, '-' and '_'.")
        check_document(table, _TABLE)
        if ("command" in table) == ("url" in table):
            raise Invalid("A server needs either `command` or `url`.")
        kind, others = (
            ("url", {"args", "env", "cwd"})
            if "url" in table
            else ("command", {"headers", "oauth", "transport"})
        )
        if misplaced := sorted(others & set(table)):
            raise Invalid(f"A server with `{kind}` takes no `{misplaced[0]}`.")
        texts: Json = {
            key: {k: as_text(v) for k, v in table.get(key, {}).items()} for key in ("env", "headers")
        }
        return cls(name=name, **table | texts | {"args": [as_text(word) for word in table.get("args", ())]})

    @property
    def digest(self) -> str:
        """A hash of the settings that decide the tools. Passwords are left out: it could reveal one."""
        named = {k: "" if is_credential(k) else v for k, v in (self.env | self.headers).items()}
        parts = [self.command, self.args, self.cwd, self.url, self.transport, named]
        return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    @property
    def takes_login(self) -> bool:
        return bool(self.url) and "authorization" not in map(str.lower, self.headers)

    @property
    def login_folder(self) -> Path:
        """Where its OAuth tokens are kept. The number is the version of the format."""
        return self.home / "mcp-logins-1" / self.name

    def only_reads(self, tool: Json) -> bool:
        hinted = self.trust_hints and tool.get("annotations", {}).get("readOnlyHint") is True
        return hinted or any(fnmatchcase(tool["name"], pattern) for pattern in self.reads)

    def resolved(self, settings: Settings) -> "ServerConfig":
        credentials: dict[str, str] = {}

        def fill(text: str, key: str = "") -> str:
            def look_up(found: re.Match[str]) -> str:
                name = found["variable"] or SECRET_PREFIX + found["secret"].upper()
                value = self._setting(name, found["default"], settings, is_address=not key)
                if found["secret"] or is_credential(name):
                    credentials[name.removeprefix(SECRET_PREFIX)] = value
                return value

            filled = REFERENCE.sub(look_up, text)
            if is_credential(key):
                credentials[key] = AUTH_SCHEME.sub("", filled, count=1)
            return filled

        return replace(
            self,
            command=fill(self.command),
            args=[fill(word) for word in self.args],
            cwd=str(settings.folder / fill(re.sub(r"^~", "${HOME}", self.cwd))),
            url=fill(self.url),
            env={key: fill(value, key) for key, value in self.env.items()},
            headers={key: fill(value, key) for key, value in self.headers.items()},
            oauth={key: fill(value, key if is_credential(key) else "") for key, value in self.oauth.items()},
            credentials=credentials,
            home=settings.home,
        )

    def secrets(self, shortest: int = 1) -> Secrets:
        secrets = Secrets()
        for name, value in self.credentials.items():
            if len(value) >= shortest:
                secrets.add(name, value)
        return secrets

    def _setting(self, name: str, default: str | None, settings: Settings, *, is_address: bool) -> str:
        value = settings.get(name) or default
        remedy = f"Set it in the environment or in {settings.home / '.env'}."
        if value is None:
            raise Invalid(f"The MCP server {self.name!r} needs {name}. {remedy}")
        # Anyone can leave a `.env` in a folder, so it may not choose what runs or where a key goes.
        if settings.from_folder(name) and (is_address or "://" in value):
            raise Invalid(
                f"The MCP server {self.name!r} does not take {name} from this folder's .env. {remedy}"
            )
        return value


def is_credential(name: str) -> bool:
    """Whether a server's setting is secret. Unlike `is_secret`, this counts a name such as `MAPS_KEY`."""
    return is_secret(name) or bool(_CREDENTIAL.search(name))
