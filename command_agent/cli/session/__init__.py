"""The interactive session: `command-agent` alone, at a terminal."""
