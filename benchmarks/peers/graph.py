"""The chore as a hand-built LangGraph graph with its SQLite checkpointer; or, with --steps, no-op steps."""

import sys
import time
from typing import Any, TypedDict

import chore
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    value: Any


def run(graph, value):
    """Returns the seconds that the steps took."""
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
        compiled = graph.compile(checkpointer=saver)
        config = {"configurable": {"thread_id": str(time.time())}, "recursion_limit": 100_000}
        started = time.perf_counter()
        compiled.invoke({"value": value}, config, durability="sync")
        return time.perf_counter() - started


graph = StateGraph(State)
if sys.argv[1] == "--steps":
    graph.add_node("step", lambda state: {"value": state["value"] - 1})
    graph.add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: "step" if state["value"] else END)
    print(run(graph, int(sys.argv[2])))
else:
    graph.add_sequence(
        [
            ("read", lambda state: {"value": chore.read(state["value"])}),
            ("keep", lambda state: {"value": chore.keep(state["value"], 200)}),
            ("total", lambda state: {"value": chore.total(state["value"])}),
            ("write", lambda state: {"value": chore.write(state["value"], "peer.md")}),
        ]
    )
    graph.add_edge(START, "read")
    run(graph, sys.argv[1])
