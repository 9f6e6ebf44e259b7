"""The text of PDF, Word, HTML and mail files, for `document.read` and for searching a folder."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from command_agent.commands.files.content import MAX_BYTES, read_bytes, read_text
from command_agent.core.context import Context
from command_agent.core.errors import AgentError, Failed
from command_agent.core.functions import command
from command_agent.core.kinds import ExistingFile
from command_agent.core.pack import Pack

MAX_PAGES = 5_000
NO_TEXT = "has no text. A scan needs text recognition (OCR) first."


class Document(TypedDict):
    text: str


@command(
    name="document.read",
    effect="read",
    pure=True,
    phrasings=[
        "read [offer.pdf](path) as a document",
        '{@order=0 @implicit @endings=".pdf .docx" @label="read $path"}',
    ],
)
def read(context: Context, path: ExistingFile) -> Document:
    """Read a PDF, Word (.docx), HTML, .eml or text file as Markdown text."""
    file = context.path(path)
    if not is_pdf(file):
        return {"text": read_pages(file)[1]}
    with _reading(file):
        pdf = _open_pdf(file)
        texts = [page.extract_text().strip() for page in pdf.pages]
        # What was typed into a form is no part of its page. A signature's value is a certificate.
        fields = [
            f"{name}: {'signed' if field.get('/FT') == '/Sig' else field['/V']}"
            for name, field in (pdf.get_fields() or {}).items()
            if field.get("/V")
        ]
        if not any(texts) and not fields:
            raise Failed(f"{file.name} {NO_TEXT}")
        for index in (index for index, text in enumerate(texts) if not text and len(pdf.pages[index].images)):
            texts[index] = f"[Page {index + 1} {NO_TEXT}]"
            context.tell(f"{path}: page {index + 1} {NO_TEXT}", "warning")
    return {"text": "\n\n".join(filter(None, [*texts, "\n".join(fields)]))}


def read_pages(path: Path, only: int | None = None) -> dict[int, str]:
    """The text by page number, or that of `only` one page. Any file but a PDF is a single page."""
    ending = path.suffix.lower()
    if ending in (".doc", ".odt", ".rtf", ".msg", ".pages"):
        raise Failed(f"{path.name}: {ending} files are not read. Save it as .docx, .pdf or .eml.")
    if ending in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".heic"):
        raise Failed(f"{path.name} {NO_TEXT}")
    with _reading(path):
        if is_pdf(path):
            pages = _open_pdf(path).pages
            return {n: pages[n - 1].extract_text() for n in ([only] if only else range(1, len(pages) + 1))}
        text = CONVERTERS[ending](read_bytes(path)) if ending in CONVERTERS else read_text(path).text
    if ending == ".docx" and not text:
        raise Failed(f"{path.name} {NO_TEXT}")
    return {1: re.sub(r"\r\n?", "\n", text)}


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except AgentError:
        raise
    except Exception as error:  # a damaged file makes these libraries raise errors of any kind
        raise Failed(
            f"{path.name} is damaged or locked ({error}). Save it again, with no password."
        ) from None


def _open_pdf(path: Path) -> Any:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs every flaw that it works around
    pdf = PdfReader(io.BytesIO(read_bytes(path)))
    if len(pdf.pages) > MAX_PAGES:
        raise Failed(f"{path.name} is over the limit of {MAX_PAGES:,} pages. Split it up.")
    return pdf


def _html(data: bytes, charset: str | None = None) -> str:
    from command_agent.commands.web.readable import readable

    return readable(data, charset, "", whole=True)[1]


def _word(data: bytes) -> str:
    """A Word file's text, with the headers and footers that mammoth omits and invoice numbers sit in."""
    import zipfile

    import mammoth
    from lxml import etree

    margins: dict[str, list[str]] = {"header": [], "footer": []}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise Failed(f"The document unpacks to over {MAX_BYTES // 10**6} MB, the limit. Split it up.")
        for found in filter(
            None, map(re.compile(r"word/(header|footer)\d*\.xml").fullmatch, archive.namelist())
        ):
            root = etree.fromstring(archive.read(found[0]), etree.XMLParser(resolve_entities=False))
            for paragraph in root.iter("{*}p"):
                parts = (part.text or " " for part in paragraph.iter("{*}t", "{*}tab", "{*}br"))
                margins[found[1]].append("".join(parts).strip())
    body = _html(
        mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: []).value.encode(), "utf-8"
    )
    return "\n\n".join(
        filter(None, [*dict.fromkeys(margins["header"]), body, *dict.fromkeys(margins["footer"])])
    )


def _mail(data: bytes) -> str:
    from email import message_from_bytes, policy

    message = message_from_bytes(data, policy=policy.default)
    lines = [f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Date", "Subject") if message[name]]
    if attached := [part.get_filename() or part.get_content_type() for part in message.iter_attachments()]:
        lines.append(f"Attachments: {', '.join(attached)}")
    body = message.get_body(("plain", "html"))
    text = body.get_content() if body else ""
    if body and body.get_content_subtype() == "html":
        text = _html(text.encode(), "utf-8")
    return "\n".join([*lines, "", text]).strip()


CONVERTERS: dict[str, Callable[[bytes], str]] = {".docx": _word, ".html": _html, ".htm": _html, ".eml": _mail}

pack = Pack(name="document", description="Read PDF, Word, HTML and mail files", commands=[read])
