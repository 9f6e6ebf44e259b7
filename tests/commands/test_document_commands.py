from email.message import EmailMessage

import pytest
from pypdf import PdfWriter
from sample_documents import paragraph, word_table, write_docx, write_pdf
from standard import step

pytest_plugins = ["standard"]


@pytest.fixture
def read(chain):
    def text(path):
        result = chain(step("document.read", path=path))
        return result["text"] if isinstance(result, dict) else result

    return text


def test_a_pdf_gives_every_page(read):
    write_pdf("a.PDF", "Invoice 17", "", "Total 40.00")
    assert read("a.PDF") == "Invoice 17\n\nTotal 40.00"


def test_a_scan_says_so_also_when_it_is_one_page_of_many(read):
    from PIL import Image

    Image.new("L", (20, 20)).save("scan.pdf")
    write_pdf("cover.pdf", "Dear Ann")
    both = PdfWriter(clone_from="cover.pdf")
    both.append("scan.pdf")
    both.write("both.pdf")
    assert "failed" in read("scan.pdf") and "scan.pdf has no text. A scan" in read("scan.pdf")
    assert read("both.pdf").startswith("Dear Ann\n\n[Page 2 has no text")


def test_a_digital_signature_is_named_without_its_certificate(read):
    from pypdf.generic import ArrayObject, ByteStringObject, DictionaryObject, NameObject, TextStringObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    write_pdf("a.pdf", "Invoice 17")
    pdf, value = PdfWriter(clone_from="a.pdf"), entries(Contents=ByteStringObject(bytes(4_000)))
    field = entries(FT=NameObject("/Sig"), T=TextStringObject("Seller"), V=value)
    pdf.root_object[NameObject("/AcroForm")] = entries(Fields=ArrayObject([pdf._add_object(field)]))
    pdf.write("signed.pdf")
    assert read("signed.pdf") == "Invoice 17\n\nSeller: signed"


def test_word_keeps_its_page_header_headings_and_tables(read):
    table = word_table(["Item", "Total"], ["Desk_2", "1,200.00"])
    write_docx("a.docx", paragraph("Invoice", "Heading1"), table, header="No. INV-17")
    assert read("a.docx").startswith("No. INV-17\n\n# Invoice\n")
    assert "| Desk_2 | 1,200.00 |" in read("a.docx")


def test_html_keeps_its_footer_and_drops_its_scripts(read, folder):
    page = '<meta charset="cp1252"><script>x()</script><main><h1>Café</h1></main><footer>VAT 7</footer>'
    (folder / "a.html").write_bytes(page.encode("cp1252"))
    assert read("a.html") == "# Café\n\nVAT 7"


def test_a_mail_gives_its_headers_body_and_the_names_of_its_attachments(read, folder):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "ann@example.com", "Rechnung für März"
    mail.set_content("<p>Pay <b>40 €</b></p>", subtype="html", cte="base64")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="17.pdf")
    (folder / "a.eml").write_bytes(bytes(mail))
    expected = "From: ann@example.com\nSubject: Rechnung für März\nAttachments: 17.pdf\n\nPay **40 €**"
    assert read("a.eml") == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pdf", "damaged or locked"), ("a.docx", "damaged"), ("a.doc", "Save it as .docx")],
)
def test_unreadable_documents(read, folder, name, message):
    (folder / name).write_bytes(b"not what it says")
    assert message in read(name)


def test_knowledge_reads_word_files_too(chain, folder):
    (folder / "docs").mkdir()
    write_docx("docs/kettle.docx", paragraph("Descale the kettle with vinegar."))
    [row] = chain(step("knowledge.search", folder="docs", query="limescale"))["rows"]
    assert (row["source"], row["line"], row["text"]) == (
        "kettle.docx",
        None,
        "Descale the kettle with vinegar.",
    )


def test_a_document_is_read_as_one_and_never_written_as_text(agent, folder):
    write_pdf("a.pdf", "Invoice 17")
    write_docx("b.docx", paragraph("Offer 18"))
    before = (folder / "b.docx").read_bytes()
    assert list(agent.do("read a.pdf").outputs.values()) == ["Invoice 17"]
    assert list(agent.do("read b.docx").outputs.values()) == ["Offer 18"]
    assert agent.do('replace "18" with "19" in b.docx').status == "declined"
    assert (folder / "b.docx").read_bytes() == before


def test_a_plain_request(agent):
    write_pdf("a.pdf", "Invoice 17")
    assert list(agent.do("read a.pdf as a document").outputs.values()) == ["Invoice 17"]
