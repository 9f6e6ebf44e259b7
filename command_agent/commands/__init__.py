"""The standard commands, one pack to a module."""
