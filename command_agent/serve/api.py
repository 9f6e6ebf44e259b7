"""The HTTP API's routes. A run that does not succeed is still a 200: its `status` says how it stopped."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import Response, StreamingResponse

from command_agent.agent import PlanningAgent
from command_agent.core.errors import Invalid
from command_agent.core.prompt import Prompt
from command_agent.core.result import Result
from command_agent.core.values import Json
from command_agent.execution.check import save_checked
from command_agent.journal import runs
from command_agent.registry.disk import locked
from command_agent.registry.versions import Version
from command_agent.serve import bodies, views
from command_agent.serve.desk import Desk, Report
from command_agent.sharing.exporting import read_export, sole_command

SECONDS_BETWEEN_LOOKS = 0.05


def document(content: Any, status: int = 200) -> Response:
    """In ASCII, since a file's name can hold what UTF-8 cannot."""
    return Response(json.dumps(content, default=str), status, media_type="application/json")


def starting_routes(desk: Desk) -> APIRouter:
    router = APIRouter(tags=["start"])

    @router.post("/do")
    def do(body: bodies.Do) -> Response:
        """Recall or plan a request, and run it until it ends or asks. Gives the result, with its `prompt`."""

        def work(agent: PlanningAgent) -> Result:
            agent.profile = body.agent or agent.profile
            options = body.model_dump(include={"save", "dry_run", "rehearse", "conversation"})
            return agent.do(body.request, body.inputs, **options)

        return document(desk.start(work, body.tag, body.conversation).to_dict())

    @router.post("/save")
    def save(body: bodies.Save) -> Response:
        """Store the turns that led to a conversation's last result as one command, asking as `/do` does."""

        def work(agent: PlanningAgent) -> Result:
            assert agent.conversation is not None
            saved = agent.conversation.save(agent.registry, agent.executor.channel, body.name)
            return Result("done", command=saved)

        return document(desk.start(work, body.tag, body.conversation).to_dict())

    @router.post("/run")
    def run(body: bodies.RunCommand) -> Response:
        """Run a command by name, until it ends or asks. Gives the result, with its `prompt`."""
        outcome = desk.start(
            lambda agent: agent.run(body.command, body.inputs, dry_run=body.dry_run, rehearse=body.rehearse),
            body.tag,
        )
        return document(outcome.to_dict())

    @router.get("/agents")
    def list_agents() -> Response:
        """The agent profiles, each as `{name, description}`."""
        return document(views.profiles(desk.agent.registry))

    return router


def command_routes(desk: Desk) -> APIRouter:
    router, registry = APIRouter(tags=["commands"]), desk.agent.registry

    @router.get("/commands")
    def list_commands(q: Annotated[str, Query(max_length=1_000)] = "") -> Response:
        """Every command as `{name, description, learned}`; with `q`, the nearest in meaning."""
        return document(views.command_list(registry, q))

    @router.get("/commands/{name:path}")
    def show_command(name: str) -> Response:
        """A command's schemas and, for a stored one, its data `flow` and its `versions`, oldest first."""
        return document(_found(lambda: views.command_view(registry, name)))

    @router.post("/command-name")
    def name_command(body: bodies.Upload) -> Response:
        """The `name` to store a file under. Nothing is stored."""
        return document({"name": read_export(body.text, f"{body.default}.yaml", body.default)[0].name})

    @router.put("/commands/{name}")
    def save_command(name: str, body: bodies.CommandFile) -> Response:
        """Check and store a command. A fault is a 400 with its `line`; a version in the way is a 409."""
        with locked(registry.home, "commands"):
            if conflict := _version_in_the_way(name, views.versions_of(registry, name), body):
                return document(conflict, 409)
            save_checked(registry, name, sole_command(body.text, name))
        return document(views.command_view(registry, name))

    return router


def run_routes(desk: Desk) -> APIRouter:
    router, executor = APIRouter(tags=["runs"]), desk.agent.executor

    @router.get("/runs")
    def list_runs(limit: Annotated[int, Query(ge=1, le=1_000)] = 50, conversation: str = "") -> Response:
        """Results, newest first."""
        ids = runs.in_conversation(desk.journal, conversation, limit) if conversation else None
        results = executor.runs(limit=limit) if ids is None else [executor.runs(id)[0] for id in ids]
        return document([result.to_dict() for result in results])

    @router.get("/runs/{id}")
    def show_run(id: str) -> Response:
        """A result, with its `prompt`, and its `calls` with the start of their outputs."""
        id = _found(lambda: executor.runs(id)[0].run)
        prompt = desk.prompt_of(id)
        return document(
            Report(executor.runs(id)[0], prompt).to_dict() | {"calls": views.calls_of(desk.journal, id)}
        )

    @router.post("/runs/{id}/resume")
    def resume_run(id: str, body: bodies.Resume) -> Response:
        """Go on with a run that stopped, or settle an unsure one. Its writes still ask."""
        return document(
            desk.resume(_found(lambda: executor.runs(id)[0].run), body.settle, body.tag).to_dict()
        )

    @router.get("/approvals", response_model=list[Prompt])
    def list_approvals() -> Response:
        """What each waiting run asks, whoever started it."""
        return document([vars(prompt) for prompt in desk.waiting()])

    @router.post("/approvals/{id}")
    def answer(id: str, body: bodies.Reply) -> Response:
        """Answer a prompt, and run on until the next. One that was answered already is a 409."""
        return document(desk.answer(id, body.meaning(), body.tag).to_dict())

    return router


def event_routes(desk: Desk, stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(tags=["runs"])

    async def stream(seen: int) -> AsyncIterator[str]:
        yield ": listening\n\n"
        while not stopping():
            if fresh := desk.feed.after(seen):
                seen = fresh[-1][0]
                yield "".join(f"data: {json.dumps(event, default=str)}\n\n" for _, event in fresh)
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    @router.get("/events", response_class=StreamingResponse)
    async def watch_events() -> Response:
        """Server-sent events of this server's runs, from now on. Each has `type`, `run` and `tag`."""
        return StreamingResponse(stream(desk.feed.latest), media_type="text/event-stream")

    return router


def _version_in_the_way(name: str, versions: list[Version], body: bodies.CommandFile) -> Json | None:
    if not versions:
        return None
    latest = versions[-1]
    if body.replaces is None:
        error = f"{name} exists, and is at version {latest.number}."
    elif body.replaces != latest.number or body.replaces_text not in (None, latest.text):
        error = f"{name} was changed meanwhile, so nothing was saved."
    else:
        return None
    return {"error": error, "version": latest.number, "text": latest.text}


def _found(find: Callable[[], Any]) -> Any:
    try:
        return find()
    except Invalid as error:
        raise HTTPException(404, str(error)) from None
