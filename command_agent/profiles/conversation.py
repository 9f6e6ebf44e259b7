"""A run as one turn of a conversation."""

from command_agent.core.values import as_text
from command_agent.execution.run import Run
from command_agent.profiles.memory import Address, Memory, transcript
from command_agent.profiles.profile import Profile


def remind(run: Run, memory: Memory, profile: Profile) -> None:
    """Earlier answers may quote files and pages, so they count as previewed content."""
    record = run.record
    if record.conversation is None and profile.memory is not None and not record.depth:
        record.conversation = run.id
    if record.conversation is not None:
        messages = memory.messages(_address(run), profile.memory)
        record.instructions = f"{record.instructions}\n{transcript(messages)}".strip()
        record.previewed += [message["text"] for message in messages if message["role"] == "agent"]


def remember(run: Run, memory: Memory, profile: Profile) -> None:
    if run.record.conversation is not None:
        outputs = run.secrets.abridge(run.outputs, 4_000)
        answer = as_text(outputs.get("answer", outputs))
        memory.add(_address(run), run.secrets.mask(run.record.request), answer, profile.memory)


def _address(run: Run) -> Address:
    return Address(run.record.user, run.record.conversation or "", run.record.agent or "")
