"""Agents defined in YAML: their brief, their hand-offs and their memory."""
