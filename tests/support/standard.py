"""Running standard commands the way a stored command does. PYTEST_DONT_REWRITE"""

import pytest


def step(name, /, **arguments):
    return name, arguments


@pytest.fixture
def chain(agent):
    """Run steps as one plan, each taking the `rows` of the one before. `{{ s0.text }}` reads the first."""

    def run(*steps):
        planned = []
        for number, (name, arguments) in enumerate(steps):
            if number and "rows" in agent.registry.resolve(name).parameters:
                arguments = {"rows": f"{{{{ s{number - 1}.rows }}}}"} | arguments
            planned.append({"id": f"s{number}", "run": name, "with": arguments})
        plan = {"steps": planned, "outputs": {"last": f"{{{{ s{len(steps) - 1} }}}}"}}
        result = agent.do("a chore", plan=plan, save=False)
        return result.outputs["last"] if result.status == "done" else f"{result.status}: {result.error}"

    return run


@pytest.fixture
def on_table(chain, folder):
    """Save a table, read it and run more steps. Gives the last output, or the error as text."""

    def run(content, *steps, name="t.csv", **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return chain(step("table.read", path=name, **options), *steps)

    return run
