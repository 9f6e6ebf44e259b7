"""OAuth logins to remote MCP servers. The SDK runs the flow, and stores and refreshes the tokens."""

import shutil
from contextlib import suppress

import anyio
from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from command_agent.commands.mcp.config import ServerConfig
from command_agent.core.errors import Failed, Invalid


def stored_login(config: ServerConfig) -> UserAuth | None:
    """The auth for the server's requests, if the user has logged in. It never opens a browser."""
    return _auth(config) if config.takes_login and config.login_folder.is_dir() else None


def log_in(config: ServerConfig) -> None:
    """Send the user to the server's login page, and keep the tokens that come back."""
    if not config.takes_login:
        raise Invalid("Only a server with a `url` and no Authorization header takes a login.")
    is_first = not config.login_folder.is_dir()
    try:
        anyio.run(authorize_in_browser, _auth(config))
    except (OAuthError, OSError) as error:
        if is_first:
            shutil.rmtree(config.login_folder, ignore_errors=True)
        cause = config.secrets().mask(str(error)).rstrip(".")
        raise Failed(f"The login to {config.name!r} failed: {cause}. {_remedy(error, config)}") from None


def log_out(config: ServerConfig) -> bool:
    """Delete the tokens, and return whether the server also revoked them."""
    revoked = False
    if login := stored_login(config):
        with suppress(OAuthError):
            revoked = anyio.run(login.delete_tokens)
    with suppress(FileNotFoundError):
        shutil.rmtree(config.login_folder)
    return revoked


def _auth(config: ServerConfig) -> UserAuth:
    """The SDK's OAuth handler. It stores tokens by the server's URL, so a changed URL gets no old ones."""
    given = config.oauth
    client = {key: given[key] for key in ("issuer", "client_id", "client_secret") if key in given}
    try:
        settings = ServerSettings(
            client=RegisteredClient.model_validate(client) if client else None,
            scopes=given["scope"].split() if "scope" in given else None,
            redirect_uri=given.get("redirect_uri"),
            allow_fixed_redirect_uri=bool(client),
        )
        store = FileOAuthStore(config.login_folder, encryption_key=None)
        app = OAuthApp("command-agent", store=store, server_settings={config.url: settings})
        return app.auth(config.url, user_id="local")
    except ValueError as error:
        cause = config.secrets().mask(str(error)).rstrip(".")
        raise Invalid(f"Check `url` and `oauth` under [mcp.{config.name}]: {cause}.") from None


def _remedy(error: Exception, config: ServerConfig) -> str:
    if isinstance(error, PreRegistrationRequiredError):
        return (
            f"Register an app with {error.issuer}, and give its issuer, client_id, client_secret and "
            f"redirect_uri under [mcp.{config.name}.oauth] in config.toml."
        )
    return f"Check [mcp.{config.name}] in config.toml, and try again."
