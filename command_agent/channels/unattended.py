"""The channel of a run that nobody attends."""

from command_agent.core.channel import Approve, Decision, Proposal, Question
from command_agent.core.events import Event


class UnattendedChannel:
    """Never waits and shows nothing. `approve=True` equals `--yes`."""

    unattended = True

    def __init__(self, approve: bool = False) -> None:
        self._yes = approve

    def approve(self, proposal: Proposal) -> Decision | None:
        return Approve() if proposal.approved or (self._yes and not proposal.cautions) else None

    def ask(self, question: Question) -> str | None:
        return question.assumed if self._yes else None

    def tell(self, event: Event) -> None:
        pass
