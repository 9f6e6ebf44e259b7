"""Stored commands that the system's scheduler starts."""
