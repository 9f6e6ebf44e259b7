"""The chore as LangChain's `create_agent` with four tools."""

import sys

import chore
from langchain.agents import create_agent


def read(path: str) -> list:
    """Read a CSV file."""
    return chore.read(path)


def keep(rows: list, threshold: float) -> list:
    """Keep the rows whose amount is over the threshold."""
    return chore.keep(rows, threshold)


def total(rows: list) -> dict:
    """Total the amount by category."""
    return chore.total(rows)


def write(totals: dict, path: str) -> str:
    """Write totals as a Markdown table."""
    return chore.write(totals, path)


create_agent("openai:instant", [read, keep, total, write]).invoke({"messages": [("user", sys.argv[1])]})
