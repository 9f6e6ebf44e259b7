"""Argument types that say more than JSON's own. Approval, recall and the planners all read them."""

from typing import Annotated, Any


class Keywords(dict[str, Any]):
    """JSON Schema keywords for `Annotated`. Hashable, which `X | None` demands of them."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


FilePath = Annotated[str, Keywords({"format": "path"})]
ExistingFile = Annotated[str, Keywords({"format": "path", "x-exists": "file"})]
ExistingFolder = Annotated[str, Keywords({"format": "path", "x-exists": "folder"})]
ExistingPath = Annotated[str, Keywords({"format": "path", "x-exists": "any"})]
Url = Annotated[str, Keywords({"format": "uri"})]
Date = Annotated[str, Keywords({"format": "date"})]
Column = Annotated[str, Keywords({"format": "column"})]
Cell = Annotated[str | float | bool | None, Keywords({"format": "cell"})]

Sought = Annotated[str, Keywords({"x-sought": True})]  # text that is changed wherever it occurs

# No `items` schema: checking half a million rows at every step would cost more than the chore.
Rows = Annotated[list[Any], Keywords({"format": "table"})]
Lines = Annotated[list[Any], Keywords({"format": "lines"})]
