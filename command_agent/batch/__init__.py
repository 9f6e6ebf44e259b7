"""Running one command for each row of a table, on threads or on Temporal."""
