"""Prompts as Slack messages, within Block Kit's limits. Users' text is always `plain_text`."""

import html

from command_agent.channels import loops
from command_agent.channels.terminal import printable
from command_agent.core.channel import LoopCall
from command_agent.core.prompt import Prompt
from command_agent.core.result import Result
from command_agent.core.values import Json, abridge, as_text

SECTION_LENGTH = 3_000
BUTTON_LENGTH = 75
MOST_BUTTONS = 25
MOST_TABLE_SECTIONS = 2
# Slack refuses a message from about 11,000 characters in all, though it documents no such limit.
# The rest is room for the heading and the buttons, or the answer that replaces them.
BODY_LENGTH = 7_000
_SHORTEST_SECTION = 400
CUT = "\n… Cut here. The page or a terminal shows the rest."


def table(prompt: Prompt) -> list[list[LoopCall]]:
    """The loop's calls that fit in one message, by section. Approve covers these, and the rest ask later."""
    sections: list[list[LoopCall]] = [[]]
    for call in (LoopCall(**row) for row in prompt.loop):
        if not _fits([*sections[-1], call]):
            if len(sections) == MOST_TABLE_SECTIONS or not _fits([call]):
                break
            sections.append([])
        sections[-1].append(call)
    return sections if sum(map(len, sections)) > 1 else []


def _lines(calls: list[LoopCall]) -> str:
    return "\n".join(loops.line(call, 200) for call in calls)


def _fits(calls: list[LoopCall]) -> bool:
    return not _plain(_lines(calls))["text"].endswith(CUT)


def describe(prompt: Prompt) -> list[Json]:
    """The prompt's blocks. Warnings come first, so that shortening the message cannot hide them."""
    what = f"Run {prompt.command}?" if prompt.kind == "approval" else "A run has a question"
    if sections := table(prompt):
        what = f"Make {loops.title([call for section in sections for call in section])}?"
    blocks = [{"type": "header", "text": _plain(what, 150, "…")}]
    if prompt.title.strip():
        blocks.append(_section(" ".join(prompt.title.split()), 500, "…"))
    # As JSON, so that a value with line breaks cannot pass for further arguments.
    share = max(80, 2_500 // (len(prompt.arguments) or 1))
    values = {name: as_text([value])[1:-1] for name, value in prompt.arguments.items()}
    parts = [
        "\n".join(f"Careful: {caution}." for caution in prompt.cautions),
        prompt.problem or "",
        prompt.question,
        "\n".join(
            f"{name} = {abridge(text, share)}  (from {prompt.origins[name]})"
            + (f"\n    {prompt.notes[name]}" if name in prompt.notes else "")
            for name, text in values.items()
        ),
        prompt.preview,
        "Secrets are not taken through Slack. Answer on the page, or at a terminal." if prompt.secret else "",
    ]
    parts = [prompt.problem or "", *map(_lines, sections)] if sections else parts
    blocks += _sections([part for part in parts if part.strip()], whole=len(sections))
    where = f"Run {prompt.run}, step {prompt.step}" if prompt.step else f"Run {prompt.run}"
    return [*blocks, {"type": "context", "elements": [_plain(f"{where}, in {prompt.folder}", 500, "…")]}]


def _sections(texts: list[str], whole: int) -> list[Json]:
    """A section for each text, within `BODY_LENGTH` in all. The last `whole` are a table, and are not cut."""
    sections, room = [], BODY_LENGTH - whole * SECTION_LENGTH
    texts, rows = texts[: len(texts) - whole], texts[len(texts) - whole :]
    for number, text in enumerate(texts, start=1):
        sections.append(_section(text, min(SECTION_LENGTH, room - (len(texts) - number) * _SHORTEST_SECTION)))
        room -= len(sections[-1]["text"]["text"].encode("utf-16-le")) // 2
    return [*sections, *map(_section, rows)]


def buttons(prompt: Prompt) -> list[Json]:
    def button(action: str, label: str, **style: str) -> Json:
        text = _plain(label.strip() or "(blank)", BUTTON_LENGTH, "…")
        return {"type": "button", "action_id": action, "value": prompt.id, "text": text, **style}

    if prompt.kind == "approval":
        row = [
            button("approve", "Approve", style="primary"),
            button("reject", "Reject", style="danger"),
            button("write", "Feedback"),
            *([button("leave-out", "Leave some out")] if table(prompt) else []),
        ]
    elif 0 < len(prompt.choices) <= MOST_BUTTONS:
        row = [button(f"choose-{index}", choice) for index, choice in enumerate(prompt.choices)]
    else:
        row = [button("write", "Answer")]
    return [] if prompt.secret else [{"type": "actions", "elements": row}]


def form(kind: str, metadata: str) -> Json:
    title, label = {
        "approval": ("Feedback", "What do you want instead?"),
        "leave-out": ("Approve the rest", "Items to leave out, as in: 2 4-6"),
    }.get(kind, ("Answer", "Your answer"))
    field = {"type": "plain_text_input", "action_id": "text", "multiline": True}
    return {
        "type": "modal",
        "private_metadata": metadata,
        "title": _plain(title),
        "submit": _plain("Send"),
        "blocks": [{"type": "input", "block_id": "text", "label": _plain(label), "element": field}],
    }


def signature(verb: str, user: str) -> Json:
    """Who answered. This is the only mention that is ever made, and only of a listed user's id."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": f"*{verb}* by <@{user}>", "verbatim": True}}


def note(text: str) -> Json:
    return _section(text, 1_000, "…")


def ending(result: Result) -> Json:
    if result.status == "waiting":
        return note("The run is waiting again.")
    return note(f"{result.status.capitalize()}. {result.error or ''}".strip())


def _section(text: str, length: int = SECTION_LENGTH, mark: str = CUT) -> Json:
    return {"type": "section", "text": _plain(text, length, mark)}


def _plain(text: str, length: int = SECTION_LENGTH, mark: str = CUT) -> Json:
    """A text object, escaped and then cut to `length` UTF-16 units, the strictest way to count."""
    units = html.escape(printable(text[: length + 1]), quote=False).encode("utf-16-le", "replace")
    shown = units.decode("utf-16-le")
    if len(units) > 2 * length or len(text) > length:
        shown = units[: 2 * (length - len(mark))].decode("utf-16-le", "ignore")
        shown = (shown if shown.rfind("&") <= shown.rfind(";") else shown.rpartition("&")[0]) + mark
    return {"type": "plain_text", "text": shown, "emoji": False}
