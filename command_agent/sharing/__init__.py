"""Exporting and importing commands, and summarising what a file from someone else can do."""
