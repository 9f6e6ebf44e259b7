"""The planner that asks a language model."""

from command_agent.planning.model.planner import ModelPlanner, plan_from_reply, planning_brief

__all__ = ["ModelPlanner", "plan_from_reply", "planning_brief"]
