"""Tiny commands, and short ways to write plans of them."""

from command_agent import command


@command(effect="read")
def echo(text: str, times: int = 1) -> str:
    """Give the text back."""
    return text * times


@command(effect="read")
def minus(a: float, b: float) -> float:
    """Subtract."""
    return a - b


@command(effect="read")
def login(user: str, password: str) -> int:
    """Sign in."""
    return len(password)


def step(id, run, **arguments):
    return {"id": id, "run": run, "with": arguments}


def plan(*steps, answer=None, **more):
    return {"steps": list(steps), "outputs": {"answer": f"{{{{ {answer} }}}}"} if answer else {}, **more}


def echoing(text, **arguments):
    return plan(step("say", "echo", text=text, **arguments), answer="say.result")
