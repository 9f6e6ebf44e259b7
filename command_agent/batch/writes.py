"""What a row's run has written, also through the agents that it handed requests to."""

from command_agent.core.definition import Definition, Step, walk
from command_agent.execution.flow import variables_read
from command_agent.journal import changes, runs
from command_agent.journal.calls import top_step
from command_agent.journal.journal import Journal
from command_agent.journal.record import Record


class Writes:
    """How far a run's writes reach into its plan.

    Attributes:
        handed: An agent has written, or may have.
        steps: The plan up to the last step that has written, or may have. Empty if none has.
        inputs: Those that these steps read. Empty for a command that is not a stored one.
    """

    def __init__(self, journal: Journal, run: str) -> None:
        record = Record.from_dict(runs.load(journal, run)[1]).plan
        plan = record.steps
        places = {step.id: place for place, step in enumerate(plan, 1)}
        handing = [places[step.id] for step in plan if _hands_off(step, record.called)]
        made = [
            (owner, address) for owner, address, _, state in changes.writes(journal, run) if state != "failed"
        ]
        self.handed = any(owner != run for owner, _ in made)
        ends = [places.get(top_step(address), len(plan)) for owner, address in made if owner == run]
        if self.handed:
            ends += handing or [len(plan)]  # A plugin can hand off too, at any step.
        self.steps = plan[: max(ends, default=0)]
        read = {name for step in self.steps for name in variables_read(step)}
        self.inputs = sorted(read & record.inputs.keys()) if record.command else []


def _hands_off(step: Step, called: dict[str, Definition]) -> bool:
    names = {part.run for part in walk([step])}
    inner = (part for name in names & called.keys() for part in called[name].steps)
    return "agent.ask" in names or any(_hands_off(part, called) for part in inner)
