"""Offering the agent to other programs."""
