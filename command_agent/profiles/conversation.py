"""A run as one turn of a conversation."""

from command_agent.core.values import as_text
from command_agent.execution.run import Run
from command_agent.profiles.memory import Address, Memory, outline, transcript
from command_agent.profiles.profile import Profile


def remind(run: Run, memory: Memory, profile: Profile) -> None:
    """Earlier answers may quote files and pages, so whoever plans is told only their shape."""
    record = run.record
    if record.conversation is None and profile.memory is not None and not record.depth:
        record.conversation = run.id
    if record.conversation is not None:
        messages = memory.messages(_address(run), profile.memory)
        record.follow_up = bool(messages)
        told = transcript(messages) if profile.only_answers else outline(messages)
        record.instructions = f"{record.instructions}\n{told}".strip()
        if profile.only_answers:
            record.previewed += [message["text"] for message in messages if message["role"] == "agent"]


def remember(run: Run, memory: Memory, profile: Profile) -> None:
    if run.record.conversation is not None:
        from command_agent.planning.model.shapes import shape

        outputs = run.secrets.abridge(run.outputs, 4_000)
        answer = as_text(outputs.get("answer", outputs))
        request, form = run.secrets.mask([run.record.request, shape(run.outputs)])
        memory.add(_address(run), request, answer, profile.memory, shape=form)


def _address(run: Run) -> Address:
    return Address(run.record.user, run.record.conversation or "", run.record.agent or "")
