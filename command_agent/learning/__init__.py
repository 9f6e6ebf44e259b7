"""From a finished run to a stored command."""
