"""Commands whose effects a test can count."""

from command_agent import Command, command


class Effects:
    """`note` writes its text to `made`. `flaky` raises what is in `faults`, then succeeds."""

    def __init__(self):
        self.made, self.faults, self.tries = [], [], 0

        @command
        def note(text: str) -> str:
            """Make a note."""
            self.made.append(text)
            return text

        @command(effect="read")
        def flaky() -> str:
            """Fail for a while."""
            self.tries += 1
            if self.faults:
                raise self.faults.pop(0)
            return "fine"

        echo = Command(name="echo", description="Give the arguments back", effect="read", call=dict)
        self.commands = (note, flaky, echo)


def call(id, run, /, **arguments):
    return {"id": id, "run": run, "with": arguments}


class Plans:
    """A planner with prepared plans."""

    def __init__(self, *plans):
        self.plans, self.tasks = list(plans), []

    def plan(self, task, registry, context):
        self.tasks.append(task)
        return self.plans.pop(0)
