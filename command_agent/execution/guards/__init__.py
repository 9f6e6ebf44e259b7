"""Checks that stop a run before it loses data or writes twice."""
