"""Changing files safely, and undoing the changes."""
