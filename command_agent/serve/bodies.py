"""What the HTTP API accepts."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from command_agent.core.channel import Approve, ApproveLoop, Decision, Edit, Reject
from command_agent.core.documents import MAX_DEPTH
from command_agent.core.errors import Invalid, Settle


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _plain_json(cls, body: Any) -> Any:
        level = [body]
        for _ in range(MAX_DEPTH):
            nested = (value for value in level if isinstance(value, dict | list))
            level = [
                part for value in nested for part in (value.values() if isinstance(value, dict) else value)
            ]
        if level:
            raise ValueError(f"it nests over {MAX_DEPTH} deep")
        try:
            json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            raise ValueError("send valid JSON text, as application/json") from None
        return body


class Tagged(Body):
    tag: str = Field(
        "", max_length=100, description="Any text. The events that this request causes carry it."
    )


class Do(Tagged):
    request: str = Field(description="What to do, in plain words.")
    inputs: dict[str, Any] = {}
    agent: str | None = Field(None, description="The profile to act as.")
    conversation: str | None = Field(
        None, max_length=200, description="The conversation to start or go on with."
    )
    save: str | Literal[False] | None = Field(
        None, description="The learned command's name. By default, it asks."
    )
    dry_run: bool = False
    rehearse: bool = False


class Save(Tagged):
    conversation: str = Field(max_length=200)
    name: str | None = Field(None, description="The command's name. By default, it asks.")


class RunCommand(Tagged):
    command: str
    inputs: dict[str, Any] = {}
    dry_run: bool = False
    rehearse: bool = False


class NewSchedule(Tagged):
    command: str
    when: str = Field("", max_length=200, description='In words, such as "every Monday at 7".')
    cron: str = Field("", max_length=200, description="In cron's five fields, in place of `when`.")
    inputs: dict[str, Any] = {}
    allow: list[str] = Field([], description="The commands to approve whatever they do, as `--allow` does.")


class Resume(Tagged):
    settle: Settle | None = Field(
        None, description="For an unsure write: redo if it did not happen, skip if it did."
    )


class Reply(Tagged):
    action: Literal["approve", "edit", "reject", "answer"]
    changes: dict[str, Any] = Field({}, description="With edit: the new values of some arguments.")
    text: str = Field(
        "", description="With answer: the answer. With reject: what you want instead, if anything."
    )

    calls: list[str] = Field([], description="With approve: the ids of the calls in `loop` to make.")
    leave_out: list[str] = Field([], description="With approve: the ids of those whose items are skipped.")

    def meaning(self) -> Decision | str:
        if (self.calls or self.leave_out) and self.action != "approve":
            raise Invalid("`calls` and `leave_out` go with the action approve.")
        if bool(self.changes) != (self.action == "edit"):
            raise Invalid("`changes` goes with the action edit, and only with it.")
        if self.text and self.action in ("approve", "edit"):
            raise Invalid("`text` goes with the actions answer and reject.")
        if self.action == "answer":
            return self.text
        if self.action == "reject":
            return Reject(self.text.strip() or None)
        if self.calls or self.leave_out:
            return ApproveLoop(frozenset(self.calls), frozenset(self.leave_out))
        return Edit(self.changes) if self.changes else Approve()


class CommandFile(Body):
    text: str = Field(description="The command's YAML.")
    replaces: int | None = Field(None, description="The latest version's number, if the command exists.")
    replaces_text: str | None = Field(
        None, description="That version's text. One hand edit after another keeps the version's number."
    )


class Change(Body):
    say: str = Field(description="What to change, in plain words.")


class Upload(Body):
    text: str = Field(description="A command's YAML, or an export.")
    default: str = Field(description="The name for a command that has none of its own.")
