"""Asking and telling a person."""
