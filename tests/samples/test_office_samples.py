"""The commands in samples/office were taught on November 2026. Here they are recalled for December."""

import runpy
import socket
import sqlite3
from contextlib import closing
from datetime import datetime
from email import message_from_bytes, policy
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from aiosmtpd.controller import Controller
from conftest import SAMPLES
from model_server import ModelServer
from openpyxl import load_workbook

from command_agent.cli.app import run_app
from command_agent.execution import executor


@pytest.fixture
def replay(make_agent, home, folder, monkeypatch):
    make_month = runpy.run_path(SAMPLES / "office/make_data.py")["make_month"]
    make_month(folder, "2026-11")
    make_month(folder, "2026-12")
    monkeypatch.setattr(executor, "datetime", SimpleNamespace(now=lambda: datetime(2027, 1, 4, 9)))

    def run(name, request):
        assert run_app(["import", str(SAMPLES / f"office/{name}.yaml"), "--yes"]) == 0
        result = make_agent(planner="none").do(request).check()
        assert (result.route, result.command) == ("recalled", name)
        return result.outputs

    return run


def test_a_bank_export_is_reconciled_with_the_ledger(replay):
    replay(
        "reconcile",
        "Reconcile bank-2026-12.csv with ledger-2026-12.xlsx by reference and amount into r-2026-12.xlsx "
        "with four sheets: matched, only in bank, only in ledger, summary",
    )
    sheets = {sheet.title: list(sheet.values)[1:] for sheet in load_workbook("r-2026-12.xlsx")}
    assert list(sheets) == ["matched", "only in bank", "only in ledger", "summary"]
    assert [row[1] for row in sheets["only in bank"]] == ["P2612-01", "P2612-02", "P2612-06"]
    assert [row[1] for row in sheets["only in ledger"]] == ["P2612-06", "P2612-12"]
    assert sheets["summary"][0] == ("matched", 8, pytest.approx(sum(row[3] for row in sheets["matched"])))


def test_invoices_give_the_fields_that_are_asked_for(replay, make_agent, folder, monkeypatch):
    with ModelServer() as model:
        model.configure(monkeypatch)
        model.script(*[{"invoice number": "7", "date": "2026-12-07", "total": 5}] * 3, *[{"VAT": 1}] * 3)
        replay(
            "invoice-fields",
            "Get the invoice number, date and total from every PDF and Word file in invoices-2026-12 "
            "into a.csv",
        )
        inputs = {"fields": ["VAT"], "folder": "invoices-2026-12", "output": "b.csv"}
        make_agent().run("invoice-fields", inputs).check()
    read = "".join(request.prompt for request in model.requests[:3])
    assert all(number in read for number in ("HA-4605", "NO-9754", "OA-3095"))
    assert (folder / "a.csv").read_text().startswith("file,invoice number,date,total\nharbour.docx,7,")
    assert (folder / "b.csv").read_text() == "file,VAT\nharbour.docx,1\nnorthmill.pdf,1\noakline.pdf,1\n"


def test_scans_are_renamed_and_zipped_and_old_archives_go(replay, folder):
    outputs = replay(
        "file-scans",
        "Rename the scans in scans by their date, zip last month's into the archive folder, "
        "and delete archives over 90 days old",
    )
    with ZipFile(outputs["archive"]) as archive:
        zipped = sorted(name.rpartition("/")[2][:10] for name in archive.namelist())
    assert zipped == ["2026-12-03", "2026-12-11", "2026-12-11", "2026-12-26"]
    assert len(list(folder.glob("scans/2026-*.pdf"))) == 8
    assert sorted(path.stem for path in folder.glob("archive/post-*")) == [
        "post-2026-10-12",
        "post-2026-11-11",
    ]


def test_sales_are_mailed_as_a_table_and_a_chart(replay, monkeypatch):
    mails = []

    async def receive(server, session, envelope):
        mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("COMMAND_AGENT_SMTP_URL", f"smtp://127.0.0.1:{port}")
    monkeypatch.setenv("COMMAND_AGENT_MAIL_FROM", "office@example.com")
    server = Controller(SimpleNamespace(handle_DATA=receive), "127.0.0.1", port, ready_timeout=60)
    server.start()
    try:
        replay(
            "mail-sales",
            "Query shop.db for sales by region in December 2026, chart it, "
            "and mail the table and the chart to board@example.com",
        )
    finally:
        server.stop()
    [mail] = mails
    table, chart = (part.get_payload(decode=True) for part in mail.iter_attachments())
    with closing(sqlite3.connect("shop.db")) as shop:
        [(total,)] = shop.execute("select sum(total) from orders where ordered_on like '2026-12-%'")
    assert sum(float(line.split(b",")[1]) for line in table.splitlines()[1:]) == pytest.approx(total)
    assert mail["To"] == "board@example.com" and chart.startswith(b"\x89PNG")
