import os
from pathlib import Path

from command_agent import command


@command
def pay(to: str) -> str:
    """Add a line to payments.txt."""
    with Path("payments.txt").open("a") as file:
        file.write(f"{to}\n")
    if Path("timeout").exists():
        raise TimeoutError
    if Path("crash").exists():
        os._exit(9)
    return to


@command(effect="read")
def locate(city: str) -> str:
    """Fail if the working folder has a file closed-CITY."""
    if Path(f"closed-{city}").exists():
        raise ValueError(f"{city} is closed")
    return city.upper()
