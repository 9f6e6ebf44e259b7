"""Storing runs and their results, and finding them again."""

import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from command_agent.core.errors import Invalid
from command_agent.core.result import Result
from command_agent.core.values import Json, abridge, is_bulky
from command_agent.journal.calls import what_to_check
from command_agent.journal.journal import Journal, Statement

_STORE = """INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT DO UPDATE SET touched = ?2, bytes = ?3, status = ?4, result = ?5, record = ?6"""
_STARTED_BY_A_USER = "json_extract(record, '$.root') IS NULL"
_NOT_UNDONE = "NOT json_extract(record, '$.undone')"
_DUMPED = {
    "calls": ("address", "command", "state", "digest", "note", "sources", "output"),
    "choices": ("address", "choice"),
}
# `undone` is what keeps a run from going on.
_CLOSE = """UPDATE runs SET status = 'refused', record = json_set(record, '$.undone', json('true')),
    result = json_set(result, '$.status', 'refused', '$.error', ?2) WHERE id = ?1 AND status != 'done'"""


def store(journal: Journal, id: str, result: Result, record: Json, also: Sequence[Statement] = ()) -> int:
    """Commits `also` in the same transaction. Returns the bytes that the run takes."""
    brief = {name: abridge(value) if is_bulky(value) else value for name, value in result.outputs.items()}
    summary, document = json.dumps(result.to_dict() | {"outputs": brief, "plan": None}), json.dumps(record)
    size = len(summary) + len(document) + (0 if result.status == "running" else _bytes_kept(journal, id))
    journal.write_together([(_STORE, (id, time.time(), size, result.status, summary, document)), *also])
    return size


def load(journal: Journal, id: str) -> tuple[Result, Json]:
    """A run's last result and its record, as they were stored."""
    [(summary, document)] = journal.read("SELECT result, record FROM runs WHERE id = ?", id)
    return Result(**json.loads(summary)), json.loads(document)


def status_of(journal: Journal, id: str | None) -> str | None:
    """None for a run that is not in the journal."""
    return next((status for (status,) in journal.read("SELECT status FROM runs WHERE id = ?", id)), None)


def find(journal: Journal, prefix: str) -> str:
    """The id of the one run that starts with `prefix`; "last" is the newest."""
    if prefix == "last":
        found = journal.read(f"SELECT id FROM runs WHERE {_STARTED_BY_A_USER} ORDER BY rowid DESC LIMIT 1")
    else:
        found = journal.read(
            "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || 'z' AND ?1 != '' LIMIT 2", prefix
        )
    if len(found) != 1:
        fault = "Several runs start with" if found else "There is no run"
        raise Invalid(f"{fault} {prefix!r}. `command-agent runs` lists them.")
    return str(found[0][0])


def results(
    journal: Journal,
    run: str | None = None,
    limit: int = -1,
    *,
    handed: bool = False,
    status: str | None = None,
) -> list[Result]:
    """Recorded results, newest first. One whose process died is `interrupted`, or `unsure` if in a write.

    `handed` includes the runs that are part of another.
    """
    which = "id = ?2" if run else "true" if handed else _STARTED_BY_A_USER
    if status is None:
        return _select(journal, f"{which} ORDER BY rowid DESC LIMIT ?1", limit, *([run] if run else []))
    stored = f"(status IN (?, 'running') OR NOT ({_NOT_UNDONE}))"
    found = [
        each
        for each in _select(journal, f"{which} AND {stored} ORDER BY rowid DESC", status)
        if each.status == status
    ]
    return found if limit < 0 else found[:limit]


def needing_attention(journal: Journal) -> list[Result]:
    """The runs that wait or are unsure, and those that stopped with nobody there, newest first.

    A stop that wrote nothing is left out once the same command has run to its end in that folder.
    """
    mended = """SELECT 1 FROM runs AS later WHERE later.rowid > runs.rowid AND later.status = 'done'
        AND json_extract(later.result, '$.command') = json_extract(runs.result, '$.command')
        AND json_extract(later.record, '$.inputs') = json_extract(runs.record, '$.inputs')
        AND json_extract(later.record, '$.folder') = json_extract(runs.record, '$.folder')"""
    wrote = "SELECT 1 FROM calls WHERE run = id AND note != '' AND state != 'failed'"
    which = f"""status NOT IN ('done', 'refused') AND {_STARTED_BY_A_USER} AND {_NOT_UNDONE} AND (
        status IN ('waiting', 'unsure') OR id IN (SELECT run FROM calls WHERE state = 'begun')
        OR json_extract(record, '$.unattended') AND (EXISTS ({wrote}) OR NOT EXISTS ({mended})))"""
    found = _select(journal, f"{which} ORDER BY rowid DESC")
    return [result for result in found if result.status not in ("running", "done")]


def waiting(journal: Journal, limit: int) -> list[str]:
    """The runs that wait for an answer, newest first."""
    query = f"SELECT id FROM runs WHERE status = 'waiting' AND {_STARTED_BY_A_USER} AND {_NOT_UNDONE}"
    return [id for (id,) in journal.read(f"{query} ORDER BY rowid DESC LIMIT ?", limit)]


def in_conversation(journal: Journal, name: str, limit: int = -1) -> list[str]:
    """Newest first."""
    query = """SELECT id FROM runs WHERE ? IN (json_extract(record, '$.conversation'),
        json_extract(record, '$.thread')) ORDER BY rowid DESC LIMIT ?"""
    return [id for (id,) in journal.read(query, name, limit)]


def handed_off(journal: Journal, id: str) -> list[tuple[str, str]]:
    """The id and agent of each run that is part of this one."""
    query = "SELECT id, json_extract(record, '$.agent') FROM runs WHERE json_extract(record, '$.root') = ?"
    return journal.read(query, id)


def can_be_undone(journal: Journal, id: str) -> bool:
    """Whether the run wrote something, and has not been undone."""
    query = f"""SELECT 1 FROM runs WHERE id = ?1 AND {_NOT_UNDONE} AND (
        EXISTS (SELECT 1 FROM changes WHERE run = ?1)
        OR EXISTS (SELECT 1 FROM calls WHERE run = ?1 AND note != ''))"""
    return bool(journal.read(query, id))


def set_command(journal: Journal, id: str, command: str | None) -> None:
    """Name the command that a finished run has been saved as."""
    journal.write("UPDATE runs SET result = json_set(result, '$.command', ?) WHERE id = ?", command, id)


def drop_conversation(journal: Journal, name: str) -> list[str]:
    """Delete a conversation's runs. Returns those that stay, because a person has yet to settle them."""
    kept = []
    for id in in_conversation(journal, name):
        journal.write("DELETE FROM turns WHERE run = ?", id)
        is_open = status_of(journal, id) in ("waiting", "unsure", "running") or what_to_check(journal, id)
        if is_open or not journal.drop([id, *(child for child, _ in handed_off(journal, id))]):
            kept.append(id)
    return kept


def last_change(journal: Journal) -> float:
    """When a run was last stored or undone."""
    return next((touched or 0.0 for (touched,) in journal.read("SELECT max(touched) FROM runs")), 0.0)


def mark_undone(journal: Journal, id: str) -> None:
    query = "UPDATE runs SET touched = ?, record = json_set(record, '$.undone', json('true')) WHERE id = ?"
    journal.write(query, time.time(), id, durable=True)


def is_undone(journal: Journal, id: str) -> bool:
    return bool(journal.read(f"SELECT 1 FROM runs WHERE id = ? AND NOT ({_NOT_UNDONE})", id))


def close(journal: Journal, id: str, reason: str) -> None:
    """End an unfinished run as `refused`, for good. Nothing is reversed, and `undo` still works."""
    if (claim := journal.claim(id)) is None:
        raise Invalid(f"Run {id} is still going in another process. Wait for it, or stop it first.")
    try:
        journal.write(_CLOSE, id, reason)
    finally:
        claim.release()


def dump(journal: Journal, id: str) -> Json:
    """A run with its calls, as JSON that `restore` can put into another journal."""
    [(result, record)] = journal.read("SELECT result, record FROM runs WHERE id = ?", id)
    return {"result": json.loads(result), "record": json.loads(record)} | {
        table: journal.read(f"SELECT {', '.join(names)} FROM {table} WHERE run = ?", id)
        for table, names in _DUMPED.items()
    }


def restore(journal: Journal, dumped: Json, folder: Path) -> str:
    """Record a dumped run as one of this journal and that working folder. Returns its new id."""
    id = os.urandom(6).hex()
    result = json.dumps(dumped["result"] | {"run": id})
    record = json.dumps(dumped["record"] | {"folder": str(folder)})
    run = (id, time.time(), len(result) + len(record), dumped["result"]["status"], result, record)
    parts = [
        (f"INSERT INTO {table} (run, {', '.join(names)}) VALUES (?{', ?' * len(names)})", (id, *values))
        for table, names in _DUMPED.items()
        for values in dumped[table]
    ]
    journal.write_together([(_STORE, run), *parts])
    return id


def with_remedy(message: str, result: Result) -> str:
    """The message, followed by what to type next."""
    resume = f"command-agent resume {result.run}"
    remedies = {
        "unsure": f"If it did not happen: {resume} --redo\nIf it did: {resume} --skip",
        "waiting": f"To go on: {resume}",
        "interrupted": f"To go on: {resume}",
        "failed": f"To try that step again: {resume}",
    }
    return f"{message}\n{remedies[result.status]}" if result.run and result.status in remedies else message


def _select(journal: Journal, condition: str, *values: object) -> list[Result]:
    query = f"SELECT result, json_extract(record, '$.undone') FROM runs WHERE {condition}"
    found = []
    for text, is_undone in journal.read(query, *values):
        result = Result(**json.loads(text))
        if is_undone and result.status != "refused":
            result.status, result.error = "undone", None
        found.append(_after_death(journal, result) if result.status == "running" else result)
    return found


def _after_death(journal: Journal, result: Result) -> Result:
    id = result.run or ""
    if journal.is_alive(id):
        return result
    if status_of(journal, id) not in ("running", None):  # It ended between the two looks.
        return load(journal, id)[0]
    check = what_to_check(journal, id)
    result.status = "unsure" if check else "interrupted"
    result.error = with_remedy(f"The process died. {check}".strip(), result)
    return result


def _bytes_kept(journal: Journal, id: str) -> int:
    query = """SELECT (SELECT total(length(output) + 200) FROM calls WHERE run = ?1)
        + (SELECT total(length(content)) FROM turns WHERE run = ?1)
        + (SELECT total(length(prompt)) FROM prompts WHERE run = ?1)"""
    [(outputs,)] = journal.read(query, id)
    return int(outputs) + sum(copy.lstat().st_size for copy in journal.folder_of(id).glob("*"))
