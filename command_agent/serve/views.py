"""Commands and runs as the documents that the API gives."""

import re
from dataclasses import asdict, replace
from itertools import islice

from command_agent.core.definition import Definition
from command_agent.core.errors import Invalid
from command_agent.core.secrets import Secrets, is_secret
from command_agent.core.values import Json, abridge
from command_agent.journal import changes, prompts, runs
from command_agent.journal.calls import CallLog
from command_agent.journal.journal import Journal
from command_agent.plans.dataflow import flow_of
from command_agent.plans.walking import variables_used
from command_agent.profiles.profile import load_profile, profile_names
from command_agent.registry.registry import CommandRegistry
from command_agent.registry.versions import Version
from command_agent.schedules.scheduler import schedules
from command_agent.serve.files import WorkingFolder

MAX_CALLS = 500
MAX_FILES = 100


def command_list(registry: CommandRegistry, query: str) -> list[Json]:
    if not query.strip():
        broken = [
            {"name": name, "description": problem, "learned": True, "broken": True}
            for name, problem in registry.broken().items()
        ]
        return broken + sorted(registry.summaries(), key=lambda row: not row["learned"])
    return [
        {"name": c.name, "description": c.description, "learned": c.learned}
        for c in registry.search(query, 20)
    ]


def command_view(registry: CommandRegistry, name: str) -> Json:
    """A command as the API shows it. A broken file has a view too, with its `problem`, for editing."""
    versions = [{"version": v.number, "saved": v.saved, "text": v.text} for v in versions_of(registry, name)]
    users = {
        "dependants": registry.dependants(name) if versions else [],
        "schedules": [each.id for each in schedules(registry) if each.command == name],
    }
    try:
        command = registry.require(name)
    except Invalid as error:
        if not versions:
            raise
        return {"name": name, "learned": True, "versions": versions, "problem": fault(error), **users}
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
        **users,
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


def run_details(journal: Journal, folder: WorkingFolder, run: str) -> Json:
    """A run's calls, edits and files. The journal has masked them, and keeps no very large read."""
    log = CallLog(journal, run, Secrets())
    log.load(lambda value: value)
    calls = [
        {
            "step": address,
            "command": entry.command,
            "status": "begun" if entry.state == "begun" else "done",
            "output": abridge(entry.output, 5_000, 50),
        }
        for address, entry in islice(log.entries.items(), MAX_CALLS)
    ]
    asked = prompts.load(journal, run)
    addresses = [*islice(log.entries, MAX_CALLS), *([asked.step] if asked else [])]
    edits = {address: made for address in addresses if (made := log.choice(address)["edits"])}
    return {
        "calls": calls,
        "edits": abridge(edits, 5_000, 100),
        "unused_inputs": _edited_away(runs.load(journal, run)[1]["plan"], edits),
        "files": _files_written(journal, folder, run),
        "can_undo": runs.can_be_undone(journal, run),
    }


def _edited_away(plan: Json | None, edits: dict[str, Json]) -> list[str]:
    """The inputs that only edited arguments read, so that their values played no part."""
    if not plan or not edits:
        return []
    steps = Definition.from_dict(plan).steps
    left = [
        replace(step, arguments={k: v for k, v in step.arguments.items() if k not in edits.get(step.id, ())})
        for step in steps
    ]
    return sorted((variables_used(steps) - variables_used(left)) & plan.get("inputs", {}).keys())


def _files_written(journal: Journal, folder: WorkingFolder, run: str) -> list[Json]:
    """The files that the run wrote, if they are still there and the page may give them out."""
    paths = dict.fromkeys(change["path"] for _, _, change in reversed(changes.to_undo(journal, [run])))
    names = filter(None, map(folder.name_of, paths))
    files = ({"path": name, "size": size} for name in names if (size := folder.size(name)) is not None)
    return list(islice(files, MAX_FILES))
