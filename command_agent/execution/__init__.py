"""Running steps: bind, validate, approve, journal, call."""
