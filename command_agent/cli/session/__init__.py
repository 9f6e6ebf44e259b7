"""The interactive session: `command-agent` alone, at a terminal."""

from command_agent.cli.session.loop import run_session

__all__ = ["run_session"]
