"""Commands and runs as the documents that the API gives."""

import re
from dataclasses import asdict
from itertools import islice

from command_agent.core.errors import Invalid
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.values import Json, abridge
from command_agent.journal.calls import CallLog
from command_agent.journal.journal import Journal
from command_agent.plans.dataflow import flow_of
from command_agent.profiles.profile import load_profile, profile_names
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.versions import Version

MAX_CALLS = 500


def command_list(registry: CommandRegistry, query: str) -> list[Json]:
    if not query.strip():
        return sorted(registry.summaries(), key=lambda row: not row["learned"])
    return [
        {"name": c.name, "description": c.description, "learned": c.learned}
        for c in registry.search(query, 20)
    ]


def command_view(registry: CommandRegistry, name: str) -> Json:
    """A broken file still has a view, with its `problem`, so that it can be mended."""
    versions = [{"version": v.number, "saved": v.saved, "text": v.text} for v in versions_of(registry, name)]
    try:
        command = registry.require(name)
    except Invalid as error:
        if not versions:
            raise
        return {"name": name, "learned": True, "versions": versions, "problem": fault(error)}
    return {
        "name": name,
        "description": command.description,
        "learned": command.learned,
        "effect": None if command.learned else command.effect,
        "phrasings": list(command.phrasings) if command.learned else [],
        "input_schema": command.input_schema,
        "output_schema": command.output_schema,
        "secrets": [key for key, schema in command.parameters.items() if is_secret(key, schema)],
        "flow": command.definition and asdict(flow_of(command.definition)),
        "versions": versions if command.learned else [],
        "problem": None,
    }


def versions_of(registry: CommandRegistry, name: str) -> list[Version]:
    try:
        registry.path(name)
    except Invalid:
        return []
    return registry.history(name)


def fault(error: Exception) -> Json:
    line = re.search(r"\.yaml, line (\d+):", str(error))
    return {"error": str(error)} | ({"line": int(line[1])} if line else {})


def profiles(registry: CommandRegistry) -> list[Json]:
    def describe(name: str) -> str:
        try:
            return load_profile(registry.home, name).description
        except Invalid as error:
            return str(error)

    return [{"name": name, "description": describe(name)} for name in profile_names(registry.home)]


def calls_of(journal: Journal, run: str) -> list[Json]:
    """The journal's values are masked already. It keeps no copy of a very large read."""
    log = CallLog(journal, run, Secrets())
    log.load(lambda value: value)
    return [
        {
            "step": address,
            "command": entry.command,
            "status": "begun" if entry.state == "begun" else "done",
            "output": abridge(entry.output, 5_000, 50),
        }
        for address, entry in islice(log.entries.items(), MAX_CALLS)
    ]
