"""A channel to a person who answers later, from a page or a chat. It never waits for them."""

from collections import Counter
from dataclasses import replace

from command_agent.core import events
from command_agent.core.channel import Approve, ApproveLoop, Decision, Proposal, Question
from command_agent.core.prompt import Prompt


class WebChannel:
    """Gives the answers that it was made with.

    Args:
        decisions: By prompt id, so that each is for the call and preview that were shown. Each counts once.
        answers: By a question's fingerprint. A run that is resumed may ask the same again, so they stay.

    Attributes:
        unanswered: The last question that it had no answer to.
        answered: How many questions it has answered, apart from those of steps.
        outdated: A yes did not count, because the preview has changed since it was shown.
    """

    def __init__(
        self, listener: events.Listener, decisions: dict[str, Decision], answers: dict[str, str]
    ) -> None:
        self.unanswered: Question | None = None
        self.answered, self.outdated = 0, False
        self._listener, self._decisions, self._answers = listener, decisions, answers
        self._asked: Counter[str] = Counter()

    def approve(self, proposal: Proposal) -> Decision | None:
        if proposal.approved:
            return Approve()
        for id, reply in [*self._decisions.items()]:
            # In a parallel loop, any of the table's calls may be the first to ask.
            if isinstance(reply, ApproveLoop) and (now := {call.id for call in proposal.loop()}):
                shown = reply.calls | reply.left_out
                if now & shown:
                    self.outdated = not shown <= now
                    return self._decisions.pop(id)
        answered = next((id for id in self._decisions if id.startswith(proposal.fingerprint)), "")
        decision = self._decisions.pop(answered, None)
        if isinstance(decision, Approve | ApproveLoop) and answered != Prompt.of(proposal).id:
            self.outdated = True
            return None
        return decision

    def ask(self, question: Question) -> str | None:
        if not question.step:  # The executor numbers only the questions of steps.
            self._asked[question.fingerprint] += 1
            question = replace(question, number=self._asked[question.fingerprint])
            self.answered += question.fingerprint in self._answers
        if question.fingerprint not in self._answers:
            self.unanswered = question
        return self._answers.get(question.fingerprint)

    def tell(self, event: events.Event) -> None:
        if isinstance(event, events.Planned):
            self.unanswered = None  # The run did without the answer.
        self._listener(event)
