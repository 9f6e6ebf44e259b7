"""The record of every run, and all SQL about it."""
