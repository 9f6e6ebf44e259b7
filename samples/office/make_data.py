"""Make up one month of an office's files, the same ones each time: `python make_data.py FOLDER 2026-11`.

Each month adds to the folder: a bank export, a ledger, invoices, scans, and orders in shop.db.
"""

import csv
import os
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random

from openpyxl import Workbook
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

SUPPLIERS = ["Northmill Flour", "Harbour Dairy", "Oakline Packaging", "City Power", "Greenway Couriers"]
REGIONS = ["East", "North", "South", "West"]


def make_month(folder, month):
    first, random = date.fromisoformat(f"{month}-01"), Random(month)
    folder.mkdir(parents=True, exist_ok=True)
    write_accounts(folder, first, random)
    write_invoices(folder / f"invoices-{month}", first, random)
    write_scans(folder, first)
    write_orders(folder / "shop.db", first, random)


def write_accounts(folder, first, random):
    """Twelve payments: the ledger lacks two, the bank one, and they disagree on the amount of another."""
    payments = []
    for n in range(1, 13):
        supplier, amount = random.choice(SUPPLIERS), -random.randrange(2_000, 250_000) / 100
        payments.append((first + timedelta(days=2 * n), f"P{first:%y%m}-{n:02}", supplier, amount))
    with (folder / f"bank-{first:%Y-%m}.csv").open("w", newline="") as file:
        bank = csv.writer(file)
        bank.writerow(["Booking date", "Reference", "Description", "Amount"])
        for day, reference, name, amount in payments[:-1]:
            bank.writerow([f"{day + timedelta(days=1):%d %b %Y}", reference, name.upper(), f"{amount:,.2f}"])
    ledger = Workbook()
    ledger.active.append(["Date", "Ref", "Supplier", "Amount"])
    for n, (day, reference, name, amount) in enumerate(payments[2:]):
        ledger.active.append([day, reference, name, round(amount + 9, 2) if n == 3 else amount])
    ledger.save(folder / f"ledger-{first:%Y-%m}.xlsx")


def write_invoices(folder, first, random):
    """Three suppliers, each with its own layout."""
    folder.mkdir(exist_ok=True)
    for n, supplier in enumerate(SUPPLIERS[:3]):
        day, net = first + timedelta(days=random.randrange(27)), random.randrange(100, 2000)
        number = f"{supplier[:2].upper()}-{random.randrange(1000, 9999)}"
        heading, total = [
            ([f"Invoice no. {number}", f"Date: {day}"], "Total"),
            ([f"INVOICE {number}", f"Issued {day:%d %B %Y}"], "Amount due"),
            ([f"Tax invoice #{number} of {day:%b %d, %Y}"], "Please pay"),
        ][n]
        lines = [supplier, *heading, f"Goods {net:,.2f}", f"VAT 20% {net * 0.2:,.2f}"]
        lines += [f"{total} EUR {net * 1.2:,.2f}", f"Payable by {day + timedelta(days=30):%d %B %Y}"]
        name = supplier.split()[0].lower()
        write_docx(folder / f"{name}.docx", lines) if n == 1 else write_pdf(folder / f"{name}.pdf", lines)


def write_scans(folder, first):
    """Four scans, two of them from one day, and two archives of earlier months. Only file times date them."""
    for name in ("scans", "archive"):
        (folder / name).mkdir(exist_ok=True)
    for n, day in enumerate([3, 11, 11, 26]):
        scan = folder / "scans" / f"SCAN{first.month * 10 + n:04}.pdf"
        write_pdf(scan, [])
        set_date(scan, first.replace(day=day))
    for age in (20, 120):
        day = first - timedelta(days=age)
        with zipfile.ZipFile(folder / "archive" / f"post-{day}.zip", "w") as archive:
            archive.writestr("letter.txt", f"Received on {day}.")
        set_date(archive.filename, day)


def write_orders(path, first, random):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "create table if not exists customers (id integer primary key, name text, region text);"
            "create table if not exists orders"
            " (id integer primary key, customer_id integer references customers, ordered_on date, total real)"
        )
        for n in range(8):
            customer = (n, f"Cafe {n + 1}", REGIONS[n % 4])
            database.execute("insert or replace into customers values (?, ?, ?)", customer)
        for n in range(28):
            order = (int(f"{first:%y%m}{n:02}"), n % 8, str(first + timedelta(days=n)))
            total = random.randrange(1_500, 40_000) / 100
            database.execute("insert or replace into orders values (?, ?, ?, ?)", (*order, total))


def write_pdf(path, lines):
    writer = PdfWriter()
    page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    content.set_data(f"BT /F1 12 Tf 18 TL 60 780 Td {shown} ET".encode())
    page.replace_contents(content)
    writer.write(path)


def write_docx(path, lines):
    schemas, kind = "http://schemas.openxmlformats.org", "application/vnd.openxmlformats"
    body = "".join(f"<p><r><t>{line}</t></r></p>" for line in lines)
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{kind}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="{kind}-officedocument.wordprocessingml.document.main+xml"/>'
        "</Types>",
        "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="main"'
        f' Type="{schemas}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
        "</Relationships>",
        "word/document.xml": f'<document xmlns="{schemas}/wordprocessingml/2006/main">'
        f"<body>{body}</body></document>",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)


def set_date(path, day):
    noon = datetime(day.year, day.month, day.day, 12).timestamp()
    os.utime(path, (noon, noon))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    make_month(Path(sys.argv[1]), sys.argv[2])
