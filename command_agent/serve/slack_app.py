"""The Slack app's settings, and its Web API with faults as our own errors."""

import re
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from command_agent.core.errors import Failed, Invalid, Unavailable
from command_agent.core.settings import Settings

URL, CHANNEL, USERS = (f"COMMAND_AGENT_SLACK_{name}" for name in ("URL", "CHANNEL", "USERS"))
BOT_TOKEN, APP_TOKEN = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"

_REMEDIES = {
    "invalid_auth": f"Check {BOT_TOKEN} and {APP_TOKEN}.",
    "channel_not_found": f"Check {CHANNEL}.",
    "not_in_channel": "Invite the app to the channel.",
    "expired_trigger_id": "Click again.",
    "missing_scope": "The bot needs the scope chat:write, and the app token connections:write.",
}


class SlackApp:
    def __init__(self, settings: Settings) -> None:
        names = (BOT_TOKEN, APP_TOKEN, CHANNEL, USERS)
        if planted := [name for name in (*names, URL) if settings.from_folder(name)]:
            raise Invalid(
                f"Anyone can leave a .env in a folder. Set {planted[0]} in the environment or the home."
            )
        if missing := [name for name in names if not settings.get(name)]:
            raise Invalid(f"Slack needs {', '.join(missing)}. See docs/serve.md.")
        bot_token, self.app_token, self.channel, users = (settings.get(name) or "" for name in names)
        self.users = set(users.replace(",", " ").split())
        if not self.users or not all(re.fullmatch(r"[UW][A-Z0-9]+", user) for user in self.users):
            raise Invalid(f"{USERS} takes member ids, such as U012AB3CD, with commas between them.")
        # Only a 429 is tried again: after a lost connection, the message may have been posted.
        self.client = WebClient(
            bot_token,
            base_url=(settings.get(URL) or WebClient.BASE_URL).rstrip("/") + "/",
            retry_handlers=[RateLimitErrorRetryHandler(max_retry_count=2)],
        )

    def call(self, method: str, **arguments: Any) -> Any:
        try:
            return getattr(self.client, method)(**arguments)
        except SlackApiError as error:
            data = getattr(error.response, "data", None)
            code = data.get("error", "") if isinstance(data, dict) else ""
            raise Failed(
                f"Slack refused {method}: {code or 'no reason'}. {_REMEDIES.get(code, '')}".strip()
            ) from None
        except (OSError, ValueError, SlackClientError) as error:
            raise Unavailable(f"Cannot reach Slack ({type(error).__name__}). Check the network.") from None
