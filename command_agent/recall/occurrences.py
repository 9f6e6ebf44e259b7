"""Whether words that nobody quoted can safely be replaced wherever a text holds them."""

import re


def stands_alone(words: str, content: str) -> bool:
    """It holds them, and never inside a longer word or number, as "category" holds "cat"."""
    whole = re.findall(rf"(?<!\w)(?<!\d[.,]){re.escape(words)}(?!\w|[.,]\d)", content)
    return 0 < len(whole) == content.count(words)
