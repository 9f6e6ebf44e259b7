"""Replay `save-to-notion` on another text: no planning, and one model call for the page's properties.

    python samples/execute_command.py [TEXT_FILE] [DATABASE]

It runs the command that run_agent.py learned. If there is none, it stores notion/save-to-notion.yaml first.
"""

from run_agent import FILES, NAME, read_inputs, report

from command_agent import CommandRegistry, ConsoleChannel, PlanningAgent

if __name__ == "__main__":
    inputs = read_inputs("tides.txt")
    registry = CommandRegistry()
    if registry.resolve(NAME) is None:
        registry.save_text(NAME, (FILES / f"{NAME}.yaml").read_text(encoding="utf-8"))
    report(PlanningAgent(registry, channel=ConsoleChannel()).run(NAME, inputs))
