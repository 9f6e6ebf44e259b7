"""The planner that asks a language model."""

from command_agent.planning.model.planner import ModelPlanner

__all__ = ["ModelPlanner"]
