"""Understanding what the user's tools reply: lists, pages, shapes and failures."""
