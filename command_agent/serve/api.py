"""The HTTP API's routes. A run that does not succeed is still a 200: its `status` says how it stopped."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response, StreamingResponse

from command_agent.agent import PlanningAgent
from command_agent.channels.unattended import UnattendedChannel
from command_agent.core.errors import Declined, Invalid, Refused, Waiting
from command_agent.core.prompt import Prompt
from command_agent.core.result import Result
from command_agent.core.values import Json
from command_agent.execution.check import save_checked
from command_agent.journal import runs
from command_agent.journal.stats import usage_by_command
from command_agent.registry.disk import locked
from command_agent.registry.files import render
from command_agent.registry.versions import Version
from command_agent.schedules import scheduler
from command_agent.schedules.scheduler import needs_attention
from command_agent.schedules.times import EXAMPLES, cron_from_words
from command_agent.serve import bodies, views
from command_agent.serve.desk import MAX_WAITING, Desk, Report
from command_agent.serve.files import WorkingFolder
from command_agent.sharing.exporting import read_export, sole_command

POLL_SECONDS = 0.05
# A process that dies, or a schedule that does not fire, writes nothing. So a revision also ends with time.
SECONDS_PER_REVISION = 30


def json_response(content: Any, status: int = 200) -> Response:
    """A JSON response. It is in ASCII, since a file's name can hold what UTF-8 cannot."""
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

        return json_response(desk.start(work, body.tag, body.conversation).to_dict())

    @router.post("/save")
    def save(body: bodies.Save) -> Response:
        """Store the turns that led to a conversation's last result as one command, asking as `/do` does."""

        def work(agent: PlanningAgent) -> Result:
            assert agent.conversation is not None
            saved = agent.conversation.save(agent.registry, agent.executor.channel, body.name)
            return Result("done", command=saved)

        return json_response(desk.start(work, body.tag, body.conversation).to_dict())

    @router.post("/run")
    def run(body: bodies.RunCommand) -> Response:
        """Run a command by name, until it ends or asks. Gives the result, with its `prompt`."""
        outcome = desk.start(
            lambda agent: agent.run(body.command, body.inputs, dry_run=body.dry_run, rehearse=body.rehearse),
            body.tag,
        )
        return json_response(outcome.to_dict())

    @router.get("/agents")
    def list_agents() -> Response:
        """The agent profiles, each as `{name, description}`."""
        return json_response(views.profiles(desk.agent.registry))

    return router


def command_routes(desk: Desk) -> APIRouter:
    router, registry = APIRouter(tags=["commands"]), desk.agent.registry

    @router.get("/commands")
    def list_commands(q: Annotated[str, Query(max_length=1_000)] = "") -> Response:
        """Every command as `{name, description, learned}`; with `q`, the nearest in meaning."""
        return json_response(views.command_list(registry, q))

    @router.get("/commands/{name:path}")
    def show_command(name: str) -> Response:
        """A command's schemas and, for a stored one, its data `flow` and its `versions`, oldest first."""
        return json_response(_or_404(lambda: views.command_view(registry, name)))

    @router.post("/command-name")
    def name_command(body: bodies.Upload) -> Response:
        """The `name` to store a file under. Nothing is stored."""
        return json_response({"name": read_export(body.text, f"{body.default}.yaml", body.default)[0].name})

    @router.post("/commands/{name}/rewrite")
    def rewrite_command(name: str, body: bodies.Change) -> Response:
        """A model's new `text` for a stored command, with its `diff` and `cautions`. Nothing is stored."""
        from command_agent.learning.revisions import diff
        from command_agent.learning.rewriting import rewrite

        _or_404(lambda: registry.path(name))
        latest = registry.history(name)[-1]
        try:
            change = rewrite(desk.agent.executor.using(UnattendedChannel()), name, body.say)
        except (Declined, Waiting) as error:  # The model cannot do it, or needs to be told more.
            raise Invalid(str(error)) from None
        return json_response(
            {
                "text": render(change.new, latest.text),
                "diff": diff(change.old, change.new),
                "cautions": change.cautions,
                "replaces": latest.number,
                "replaces_text": latest.text,
            }
        )

    @router.put("/commands/{name}")
    def save_command(name: str, body: bodies.CommandFile) -> Response:
        """Check and store a command. A fault is a 400 with its `line`; a version in the way is a 409."""
        with locked(registry.home, "commands"):
            if conflict := _version_conflict(name, views.versions_of(registry, name), body):
                return json_response(conflict, 409)
            save_checked(registry, name, sole_command(body.text, name))
        return json_response(views.command_view(registry, name))

    @router.delete("/commands/{name}")
    def delete_command(name: str) -> Response:
        """Delete a stored command, with its versions."""
        _or_404(lambda: registry.path(name))
        registry.forget(name)
        return json_response({"name": name})

    @router.get("/stats")
    def show_stats() -> Response:
        """Each stored command's uses and failures, and the model calls and tokens that it saved."""
        return json_response(usage_by_command(desk.journal))

    return router


def run_routes(desk: Desk) -> APIRouter:
    router, executor = APIRouter(tags=["runs"]), desk.agent.executor
    folder = WorkingFolder(desk.agent.registry.settings)

    def full_id(id: str) -> str:
        return str(_or_404(lambda: executor.runs(id)[0].run))

    @router.get("/runs")
    def list_runs(limit: Annotated[int, Query(ge=1, le=1_000)] = 50, conversation: str = "") -> Response:
        """Results, newest first."""
        ids = runs.in_conversation(desk.journal, conversation, limit) if conversation else None
        results = executor.runs(limit=limit) if ids is None else [executor.runs(id)[0] for id in ids]
        return json_response([result.to_dict() for result in results])

    @router.get("/runs/{id}")
    def show_run(id: str) -> Response:
        """A result, with its `prompt`, its `calls`, the `edits` made to them, and the `files` it wrote."""
        id = full_id(id)
        prompt = desk.prompt_of(id)
        report = Report(executor.runs(id)[0], prompt).to_dict()
        return json_response(
            report | views.run_details(desk.journal, folder, id) | {"builds_on": desk.builds_on(id)}
        )

    @router.post("/runs/{id}/undo")
    def undo_run(id: str) -> Response:
        """Reverse a run's file writes. Gives what was `restored`, was `left`, and is `irreversible`."""
        return json_response(vars(desk.undo(full_id(id))))

    @router.get("/attention")
    def list_attention() -> Response:
        """The runs and schedules that need a person, each as `{status, run, message}`."""
        return json_response(needs_attention(desk.agent)[:MAX_WAITING])

    @router.post("/runs/{id}/resume")
    def resume_run(id: str, body: bodies.Resume) -> Response:
        """Go on with a run that stopped, or settle an unsure one. Its writes still ask."""
        return json_response(desk.resume(full_id(id), body.settle, body.tag).to_dict())

    @router.get("/approvals", response_model=list[Prompt])
    def list_approvals() -> Response:
        """What each waiting run asks, whoever started it."""
        return json_response([vars(prompt) for prompt in desk.waiting()])

    @router.post("/approvals/{id}")
    def answer(id: str, body: bodies.Reply) -> Response:
        """Answer a prompt, and run on until the next. One that was answered already is a 409."""
        return json_response(desk.answer(id, body.meaning(), body.tag).to_dict())

    return router


def file_routes(desk: Desk) -> APIRouter:
    router, folder = APIRouter(tags=["files"]), WorkingFolder(desk.agent.registry.settings)

    @router.get("/files")
    def list_files() -> Response:
        """The paths of the working folder's files."""
        return json_response(folder.names())

    @router.get("/files/{name:path}", response_class=FileResponse)
    def download_file(name: str) -> Response:
        """A file's bytes. Never its own media type, so that no browser runs what is in it."""
        path = _or_404(lambda: folder.to_download(name))
        return FileResponse(path, media_type="application/octet-stream", filename=path.name)

    @router.put("/files/{name:path}")
    async def upload_file(name: str, request: Request, replace: bool = False) -> Response:
        """Store the body as a file. One that is in the way is a 409, unless `replace` is set."""
        await asyncio.to_thread(folder.upload, name, await request.body(), replace=replace)
        return json_response({"path": name})

    return router


def schedule_routes(desk: Desk) -> APIRouter:
    router, registry = APIRouter(tags=["schedules"]), desk.agent.registry

    @router.get("/schedules")
    def list_schedules() -> Response:
        """As `schedule list --json` gives them."""
        return json_response([schedule.summary() for schedule in scheduler.schedules(registry)])

    @router.post("/schedules")
    def add_schedule(body: bodies.NewSchedule) -> Response:
        """Check a schedule. Its `prompt` shows what would happen, and a yes adds it."""
        if bool(body.when) == bool(body.cron):
            raise Invalid(f"Say when, either in cron's five fields or in words such as {EXAMPLES}.")
        cron = body.cron or cron_from_words(body.when)

        def work(agent: PlanningAgent) -> Result:
            try:
                added = scheduler.add(agent, body.command, cron, body.inputs, body.allow)
            except (Waiting, Refused) as stop:
                return Result(stop.status)
            return Result("done", outputs=added.summary())

        return json_response(desk.start(work, body.tag).to_dict())

    @router.delete("/schedules/{id}")
    def remove_schedule(id: str) -> Response:
        """Take a schedule out of the crontab."""
        scheduler.remove(registry, id)
        return json_response({"id": id})

    return router


def event_routes(desk: Desk, stopping: Callable[[], bool]) -> APIRouter:
    router = APIRouter(tags=["runs"])

    async def stream(seen: int) -> AsyncIterator[str]:
        yield ": listening\n\n"
        while not stopping():
            if fresh := desk.feed.after(seen):
                seen = fresh[-1][0]
                yield "".join(f"data: {json.dumps(event, default=str)}\n\n" for _, event in fresh)
            await asyncio.sleep(POLL_SECONDS)

    @router.get("/events", response_class=StreamingResponse)
    async def watch_events() -> Response:
        """Server-sent events of this server's runs, from now on. Each has `type`, `run` and `tag`."""
        return StreamingResponse(stream(desk.feed.latest), media_type="text/event-stream")

    @router.get("/progress")
    async def list_events(tag: str, after: int = 0) -> Response:
        """The recent `events` that carry a tag. Pass `latest` as the next `after`. It holds no connection."""
        fresh = desk.feed.after(after)
        events = [event for _, event in fresh if event["tag"] == tag]
        return json_response({"latest": fresh[-1][0] if fresh else after, "events": events})

    @router.get("/revision")
    def show_revision() -> Response:
        """A text that changes whenever a run of the home may have, whoever started it."""
        period = time.time() // SECONDS_PER_REVISION
        return json_response({"revision": f"{runs.last_change(desk.journal)} {desk.finished} {period}"})

    return router


def _version_conflict(name: str, versions: list[Version], body: bodies.CommandFile) -> Json | None:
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


def _or_404(find: Callable[[], Any]) -> Any:
    try:
        return find()
    except Invalid as error:
        raise HTTPException(404, str(error)) from None
