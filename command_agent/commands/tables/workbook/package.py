"""An xlsx file as the zip of XML parts that it is. A part that is not edited is saved byte for byte."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from typing import Any
from urllib.parse import unquote

from lxml import etree

from command_agent.commands.files.content import MAX_BYTES
from command_agent.core.errors import AgentError, Failed
from command_agent.core.frozen import frozen

Element = Any  # lxml has no type annotations

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_TYPES = "[Content_Types].xml"
_EMPTY = {
    _TYPES: f'<Types xmlns="{_PACKAGE}/content-types">'
    '<Default Extension="xml" ContentType="application/xml"/>'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships">'
    f'<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{_LINKS}">'
    "<bookViews><workbookView/></bookViews><sheets/></workbook>",
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_PACKAGE}/relationships"/>',
}


class CannotKeep(Failed):
    """An edit would damage something else in the workbook. The message names it."""


@frozen
class Tab:
    """One worksheet: its name, and the part that holds it."""

    name: str
    part: str
    visible: bool = True


class Package:
    def __init__(self, data: bytes | None = None) -> None:
        self.parts = {name: xml.encode() for name, xml in _EMPTY.items()} if data is None else _unpack(data)
        self._edited: dict[str, Element] = {}
        self.main = self.linked("", "officeDocument")[0]

    def read(self, part: str) -> Element:
        """A part's XML. Changes to it are not saved."""
        return self._edited[part] if part in self._edited else parse(self.parts[part])

    def edit(self, part: str) -> Element:
        """A part's XML, which is saved with whatever is changed in it."""
        return self._edited.setdefault(part, self.read(part))

    def put(self, part: str, root: Element) -> None:
        self._edited[part] = root

    def content(self, part: str) -> bytes:
        if part not in self._edited:
            return self.parts[part]
        return bytes(etree.tostring(self._edited[part], xml_declaration=True, encoding="UTF-8"))

    def linked(self, part: str, kind: str) -> list[str]:
        """The parts of one kind, such as `table`, that a part refers to."""
        return [target for link, target in self._links(part) if link.get("Type").endswith(f"/{kind}")]

    @cached_property
    def tabs(self) -> list[Tab]:
        targets = {link.get("Id"): target for link, target in self._links(self.main)}
        worksheets, tabs = set(self.linked(self.main, "worksheet")), []
        for sheet in self.read(self.main).iterfind("{*}sheets/{*}sheet"):
            part = targets.get(next((value for key, value in sheet.items() if key.endswith("}id")), None))
            if part in worksheets:
                tabs.append(Tab(sheet.get("name"), part, sheet.get("state", "visible") == "visible"))
        return tabs

    def add(self, kind: str, folder: str, content: str) -> tuple[str, str]:
        """Add a part to the workbook, and give its name and the id of the link to it."""
        taken = {name.lower() for name in self.parts}
        stems = (f"{folder}{'' if n == 1 and kind == 'styles' else n}.xml" for n in count(1))
        base = posixpath.dirname(self.main)
        target = next(stem for stem in stems if posixpath.join(base, stem).lower() not in taken)
        self.parts[part := posixpath.join(base, target)] = content.encode()
        links = self.edit(_links_of(self.main))
        used = {link.get("Id") for link in links}
        link = next(name for n in count(1) if (name := f"rId{n}") not in used)
        child(links, "Relationship", Id=link, Type=f"{_LINKS}/{kind}", Target=target)
        child(self.edit(_TYPES), "Override", PartName=f"/{part}", ContentType=f"{_TYPE}.{kind}+xml")
        return part, link

    def add_tab(self, name: str, content: str) -> Tab:
        sheets = self.edit(self.main).find("{*}sheets")
        if any(sheet.get("name").casefold() == name.casefold() for sheet in sheets):
            raise CannotKeep(f"the sheet {name!r} holds a chart or macros, not cells")
        tabs = self.tabs
        part, link = self.add("worksheet", "worksheets/sheet", content)
        number = max((int(sheet.get("sheetId")) for sheet in sheets), default=0) + 1
        child(sheets, "sheet", name=name, sheetId=str(number)).set(f"{{{_LINKS}}}id", link)
        tabs.append(Tab(name, part))
        return tabs[-1]

    def remove(self, kind: str) -> None:
        """Take the workbook's parts of one kind out."""
        for part in self.linked(self.main, kind):
            del self.parts[part]
            for index, key, end in ((_links_of(self.main), "Type", kind), (_TYPES, "PartName", part)):
                root = self.edit(index)
                root[:] = [entry for entry in root if not entry.get(key, "").endswith(f"/{end}")]

    def save(self) -> bytes:
        """The zip's bytes. No part is stamped with the time, so the same parts give the same bytes."""
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            for name in self.parts:
                archive.writestr(zipfile.ZipInfo(name), self.content(name), zipfile.ZIP_DEFLATED)
        return output.getvalue()

    def _links(self, part: str) -> Iterator[tuple[Element, str]]:
        for link in self.read(_links_of(part)) if _links_of(part) in self.parts else ():
            path = posixpath.join("/", posixpath.dirname(part), unquote(link.get("Target", "")))
            if (target := posixpath.normpath(path).lstrip("/")) in self.parts:
                yield link, target


def parse(xml: bytes | str) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))


def child(parent: Element, tag: str, /, **attributes: str) -> Element:
    """A new last child, in its parent's namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def discard(element: Element) -> None:
    """Remove an element, and its parent if that is left empty, since Excel rejects an empty list."""
    parent = element.getparent()
    parent.remove(element)
    if not len(parent):
        parent.getparent().remove(parent)


@contextmanager
def readable() -> Iterator[None]:
    """Turn any error into `Failed`: a damaged file makes the zip and XML parsers raise all kinds."""
    try:
        yield
    except AgentError:
        raise
    except Exception as error:
        raise Failed(
            f"It is not a readable xlsx, xls or ods workbook ({error}). "
            "Save it again as .xlsx or CSV, with no password."
        ) from error


def _links_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
        raise Failed(f"It unpacks to over {MAX_BYTES // 10**6} MB, the limit. Save the sheet as CSV.")


def _unpack(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked_size(archive)
        return {name: archive.read(name) for name in archive.namelist()}
