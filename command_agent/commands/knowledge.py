"""Searching a folder of documents by meaning."""

from typing import Annotated, TypedDict

from command_agent.core.context import Context
from command_agent.core.errors import Invalid
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFolder, Keywords, Rows
from command_agent.core.pack import Pack


class Passages(TypedDict):
    rows: Rows


@command(name="knowledge.search", effect="read")
def search(
    context: Context,
    folder: ExistingFolder,
    query: str,
    limit: Annotated[int, Keywords({"minimum": 1, "maximum": 100})] = 5,
) -> Passages:
    """Find the passages nearest in meaning to a question, in a folder of documents.

    Args:
        query: The question or topic.
        limit: How many rows to give, best first, each with source (a citation), file, page, line and text.
    """
    if not query.strip():
        raise Invalid("query: it is empty. Give a question or a topic.")
    return {"rows": context.passages(context.path(folder), query, limit)}


pack = Pack(name="knowledge", description="Search a folder of documents by meaning", commands=[search])
