"""The subcommand that serves the page and the HTTP API."""

from typing import Annotated

import typer

from command_agent.cli import options
from command_agent.core.errors import missing_extra


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8765,
    slack: Annotated[bool, typer.Option("--slack", help="Also put every waiting run to Slack.")] = False,
    profile: options.Agent = None,
    model: options.Model = None,
) -> int:
    """Serve a web page and an HTTP API on this machine."""
    try:
        from command_agent.serve.server import serve
    except ImportError:
        raise missing_extra("Serving the page", "serve") from None
    serve(options.open_agent(quiet=True, no_input=True, model=model, profile=profile), port, slack=slack)
    return 0
