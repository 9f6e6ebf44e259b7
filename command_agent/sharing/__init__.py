"""Commands that travel: exports, imports, and what a file from someone else can do."""
