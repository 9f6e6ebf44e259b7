"""Shell completion of stored commands and their inputs. It needs no key, network or embedder."""

from typing import TYPE_CHECKING

import typer

from command_agent.core.errors import AgentError

if TYPE_CHECKING:
    from command_agent.registry.registry import CommandRegistry


def complete_name(incomplete: str) -> list[str]:
    try:
        return [command.name for command in _registry().stored() if command.name.startswith(incomplete)]
    except AgentError:
        return []


def complete_input(context: typer.Context, incomplete: str) -> list[str]:
    """`NAME=` for each input not given yet. A value is left to the shell, which completes paths."""
    name, words = context.params.get("name") or "", list(context.params.get("inputs") or ())
    # Bash splits `a=b` into three words. Resolving a dotted name could start an MCP server.
    if "=" in incomplete or (incomplete and words[-1:] == ["="]) or "." in name:
        return []
    try:
        command = _registry().resolve(name)
    except AgentError:
        return []
    given = {word.partition("=")[0] for word in words}
    left = [key for key in (command.parameters if command else ()) if key not in given]
    choices = [f"{key}=" for key in left if key.startswith(incomplete)]
    # A shell ends a sole choice with a space. A second one keeps the cursor after the `=`.
    return [*choices, f"{choices[0]}VALUE"] if len(choices) == 1 else choices


def _registry() -> "CommandRegistry":
    from command_agent.registry.registry import CommandRegistry

    registry = CommandRegistry(standard=False)
    registry.warn = lambda message: None
    return registry
