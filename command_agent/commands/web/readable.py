"""A page's HTML as Markdown, without what surrounds its content."""

import re
import warnings
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from command_agent.core.errors import Failed

_MOST_NUMBERED = 1000
_NOT_TEXT = ("title", "script", "style", "template", "svg", "iframe")
_SURROUNDINGS = (*_NOT_TEXT, "noscript", "nav", "footer")


def readable(html: bytes, charset: str | None, url: str, whole: bool = False) -> tuple[str, str]:
    """The page's title and text. Only marked surroundings go: guessing would drop short lists and prices.

    `whole` keeps those too, for a document, whose footer may hold what is sought.
    """
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(html, "lxml", from_encoding=charset)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.find_all(_NOT_TEXT if whole else _is_surrounding):
        tag.decompose()
    content = page if whole else page.find("main") or page
    for name, attribute in (("a", "href"), ("img", "src")):
        for tag in content.find_all(name):
            tag[attribute] = _absolute(url, str(tag.get(attribute, "")))
    _simplify(content)
    converter = MarkdownConverter(heading_style="ATX", bullets="-", escape_underscores=False)
    try:
        return title, converter.convert_soup(content).strip()
    except RecursionError:
        raise Failed(f"{url} is nested too deeply to read. web.request gives its HTML as it is.") from None


def _simplify(content: Tag) -> None:
    """Simplify long numbered lists and wide cells, whose cost in markdownify is out of proportion."""
    for numbered in content.find_all("ol"):
        if len(numbered.find_all("li", recursive=False)) > _MOST_NUMBERED:
            numbered.name = "ul"
    for cell in content.find_all(colspan=re.compile(r"\d{3}")):
        del cell["colspan"]


def _is_surrounding(tag: Tag) -> bool:
    hidden = tag.has_attr("hidden") and tag["hidden"] != "until-found"
    return hidden or tag.name in _SURROUNDINGS or tag.get("role") == "navigation"


def _absolute(base: str, link: str) -> str:
    """A link as an absolute address. Empty for scripts and inline data, which would bury the text."""
    try:
        target = urljoin(base, link) if link else ""
    except ValueError:
        return ""
    return target if target.startswith(("http:", "https:", "mailto:", "tel:")) else ""
