"""From a request to steps."""
