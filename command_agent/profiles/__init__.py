"""Agents defined in YAML: their brief, their limits and their planner."""
