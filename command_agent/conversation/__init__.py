"""Requests that build on each other: follow-ups, "same for", and saving several as one command."""
