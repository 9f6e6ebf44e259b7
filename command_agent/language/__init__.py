"""Reading English: tokens, the vocabulary, marks in phrasings, the general kinds, and whole requests."""
