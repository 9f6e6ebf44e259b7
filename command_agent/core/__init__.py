"""Plain types and expressions. Imports nothing else of ours."""
