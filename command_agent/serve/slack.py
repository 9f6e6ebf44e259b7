"""The home's one Slack listener. Slack gives a click to just one socket, so this one acts for every run."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, Self

from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from command_agent.channels import loops
from command_agent.channels import slack as layout
from command_agent.core.channel import Approve, Decision, LoopCall, Reject
from command_agent.core.errors import AgentError, Conflict, Invalid, Unavailable
from command_agent.core.prompt import Prompt
from command_agent.core.values import Json, abridge
from command_agent.execution.faults import as_agent_error
from command_agent.journal.storage import Storage
from command_agent.serve.desk import MAX_AT_ONCE, Desk
from command_agent.serve.slack_app import SlackApp

SECONDS_BETWEEN_SWEEPS = 2.0
SECONDS_AFTER_A_FAULT = 15.0
SHARED_APP = "Slack gives each click to just one listener of an app, so give each home an app of its own."


class SlackApprovals:
    """While it is entered, each waiting run of the home is posted, and a listed user's answer resumes it."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._app = desk, SlackApp(desk.agent.registry.settings)
        self._posts = Storage(desk.journal, "command-agent/slack-posts/1")
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._warned = self._last_tried = ""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if (claim := self._desk.journal.claim("slack", patience=0)) is None:
                raise Invalid("This home has a Slack listener already, and one serves all its runs.")
            stack.callback(claim.release)
            self._app.call("auth_test")
            stack.callback(self._connect().close)
            self._stop.clear()
            sweeper = threading.Thread(target=self._keep_sweeping, daemon=True)
            sweeper.start()
            stack.callback(sweeper.join)
            stack.callback(self._stop.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _connect(self) -> SocketModeClient:
        address = self._app.call("apps_connections_open", app_token=self._app.app_token)["url"]
        # More workers than runs, so that a click is acknowledged while all the runs are going.
        socket = SocketModeClient(
            self._app.app_token, web_client=self._app.client, concurrency=2 * MAX_AT_ONCE
        )
        socket.wss_uri = address
        socket.message_listeners.append(self._on_message)
        socket.socket_mode_request_listeners.append(self._on_request)
        socket.connect()
        if not socket.is_connected():
            socket.close()
            raise Unavailable("Cannot open Slack's socket. Check the network, and that Socket Mode is on.")
        return socket

    def _keep_sweeping(self) -> None:
        pause = 0.0
        while not self._stop.wait(pause):
            pause = SECONDS_BETWEEN_SWEEPS if self._try(self._sweep) else SECONDS_AFTER_A_FAULT

    def _sweep(self) -> None:
        with self._lock:
            prompts = {prompt.id: prompt for prompt in reversed(self._desk.waiting())}
            posted = set(self._posts)
            for id in posted - set(prompts):
                self._close_post(id)
        # A message that Slack refused goes last, so that it does not hold up the others.
        for id in sorted(prompts, key=lambda id: id == self._last_tried):
            if id not in posted and not self._stop.is_set():
                self._last_tried = id
                self._post(prompts[id])

    def _post(self, prompt: Prompt) -> None:
        blocks = layout.describe(prompt)
        with self._lock:
            sent = self._app.call(
                "chat_postMessage",
                channel=self._app.channel,
                text="A run is waiting for an answer.",
                blocks=blocks + layout.buttons(prompt),
                unfurl_links=False,
                unfurl_media=False,
            )
            about: Json = {"run": prompt.run, "kind": prompt.kind, "choices": prompt.choices}
            about["calls"] = [vars(call) for section in layout.table(prompt) for call in section]
            self._posts[prompt.id] = about | {"channel": sent["channel"], "ts": sent["ts"], "blocks": blocks}

    def _close_post(self, id: str) -> None:
        """Close a post that no longer waits, unless its run is still going and may ask the same again."""
        post = self._posts[id]
        with suppress(Invalid):
            if self._desk.agent.executor.runs(post["run"])[0].status == "running":
                return
        del self._posts[id]
        self._update(post, layout.note("This was dealt with outside Slack."))

    def _on_message(self, socket: Any, message: Json, raw: str | None) -> None:
        if message.get("type") == "hello" and message.get("num_connections", 1) > 1:
            self._warn(f"This Slack app has another socket open. {SHARED_APP}")

    def _on_request(self, socket: Any, request: SocketModeRequest) -> None:
        socket.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        payload = request.payload
        if payload.get("type") == "block_actions":
            action, place = payload["actions"][0], payload["container"]
            click = {"id": action.get("value", ""), "channel": place["channel_id"], "ts": place["message_ts"]}
            self._handle(payload, click, action["action_id"])
        elif payload.get("type") == "view_submission":
            self._handle(payload, json.loads(payload["view"]["private_metadata"]), "submit")

    def _handle(self, payload: Json, click: Json, action: str) -> None:
        """Act on a click or a form, or tell the person who sent it why it does not count."""
        user = payload["user"]["id"]
        try:
            post = self._open_post(user, click)
            if action in ("write", "leave-out"):
                kind = post["kind"] if action == "write" else action
                view = layout.form(kind, json.dumps(click | {"form": kind}))
                self._app.call("views_open", trigger_id=payload["trigger_id"], view=view)
            else:
                self._answer(click["id"], post, user, *_reply(action, post, payload, click.get("form")))
        except AgentError as error:
            said = {"text": "That did not count.", "blocks": [layout.note(f"That did not count. {error}")]}
            self._try(
                lambda: self._app.call("chat_postEphemeral", channel=click["channel"], user=user, **said)
            )

    def _open_post(self, user: str, click: Json) -> Json:
        if user not in self._app.users:
            raise Invalid("You are not among the people who may answer.")
        with self._lock:
            post: Json | None = self._posts.get(click["id"])
        if post is None or post["ts"] != click["ts"]:
            raise Conflict(
                "It was answered already, or another home posted it: if its buttons stay, click again. "
                + SHARED_APP
            )
        return post

    def _answer(self, id: str, post: Json, user: str, verb: str, reply: Decision | str) -> None:
        words = reply.feedback if isinstance(reply, Reject) else reply if isinstance(reply, str) else None
        signed = [layout.signature(verb, user), *([layout.note(words)] if words else [])]

        def accepted() -> None:
            with self._lock:
                self._posts.pop(id, None)
                self._update(post, *signed)

        result = self._desk.answer(id, reply, accepted=accepted).result
        self._update(post, *signed, layout.ending(result))

    def _update(self, post: Json, *closing: Json) -> None:
        message = {"channel": post["channel"], "ts": post["ts"], "blocks": [*post["blocks"], *closing]}
        self._try(lambda: self._app.call("chat_update", text="This is no longer waiting.", **message))

    def _try(self, work: Callable[[], object]) -> bool:
        try:
            with as_agent_error():
                work()
        except AgentError as error:
            self._warn(str(error))
            return False
        return True

    def _warn(self, text: str) -> None:
        if text != self._warned:
            self._warned = text
            self._desk.agent.registry.warn(text)


def _reply(action: str, post: Json, payload: Json, form: str | None) -> tuple[str, Decision | str]:
    calls = [LoopCall(**row) for row in post.get("calls", ())]
    if action == "approve":
        return "Approved", loops.leaving_out("", calls) if calls else Approve()
    if action == "reject":
        return "Rejected", Reject()
    if action == "submit":
        text = (payload["view"]["state"]["values"]["text"]["text"]["value"] or "").strip()
        if form == "leave-out":
            decision = loops.leaving_out(text, calls)
            items = dict.fromkeys(str(call.item) for call in calls if call.id in decision.left_out)
            return f"Approved without {abridge(', '.join(items), 200) or 'any change'}", decision
        return ("Sent back", Reject(text or None)) if post["kind"] == "approval" else ("Answered", text)
    return "Answered", post["choices"][int(action.removeprefix("choose-"))]
