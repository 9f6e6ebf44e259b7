"""Workbooks as a spreadsheet saves them: with shared strings, and the results of their formulas."""

import io
import zipfile
from datetime import date

import openpyxl
import xlsxwriter

ORDERS = [
    ("pen", date(2025, 3, 3), 4, 1.5),
    ("desk", date(2025, 3, 1), 1, 200),
    ("pen", date(2025, 3, 3), 4, 1.5),
    ("ink", date(2025, 3, 2), 2, 12),
]


def saved_workbook(**sheets):
    """The bytes of a workbook with these lines on each sheet, and no formatting."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, lines in sheets.items():
        page = book.create_sheet(title)
        for line in lines:
            page.append(line)
    book.save(output := io.BytesIO())
    return output.getvalue()


def budget(path="b.xlsx", more=None, total=True):
    """Orders under a title and over a total, a summary with a chart, and notes. `more` may add to it."""
    with xlsxwriter.Workbook(path) as book:
        book.calc_id, book.calc_on_load = 191029, False
        bold, money = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0.00"})
        day, red = book.add_format({"num_format": "dd.mm.yyyy"}), book.add_format({"font_color": "red"})
        orders, summary, notes = map(book.add_worksheet, ("My Orders", "Summary", "Notes"))
        orders.write("A1", "Order report", bold)
        orders.write_row("A3", ["item", "day", "qty", "price", "cost"], bold)
        orders.set_column("A:E", 14)
        for row, (item, when, qty, price) in enumerate(ORDERS, 4):
            orders.write(f"A{row}", item, red if item == "ink" else None)
            orders.write_datetime(f"B{row}", when, day)
            orders.write_row(f"C{row}", [qty, price])
            orders.write_formula(f"E{row}", f"=C{row}*D{row}", money, qty * price)
        if total:
            orders.write("A8", "Total", bold)
            orders.write_formula("E8", "=SUM(E4:E7)", money, 236)
        orders.conditional_format("E4:E7", {"type": "cell", "criteria": ">", "value": 100, "format": red})
        book.define_name("Costs", "='My Orders'!$E$4:$E$7")
        summary.write_row("A1", ["what", "value"])
        summary.write_column("A2", ["spent", "largest"])
        summary.write_formula("B2", "=SUM('My Orders'!E4:E7)", None, 236)
        summary.write_formula("B3", "=MAX(Costs)", None, 200)
        chart = book.add_chart({"type": "column"})
        chart.add_series({"values": "='My Orders'!$E$4:$E$7"})
        summary.insert_chart("D2", chart)
        notes.write("A1", "Ask Ann")
        notes.insert_textbox("C3", "A text box")
        notes.add_sparkline("A2", {"range": "Summary!B2:B3"})
        if more:
            more(book, orders, summary)


def values(path, sheet, formulas=False):
    """A sheet's rows as another library reads them."""
    return [list(row) for row in openpyxl.load_workbook(path, data_only=not formulas)[sheet].values]


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def patch(path, part, old, new):
    """Change a part's XML to something that the libraries do not write."""
    content = parts(path)
    assert old in content[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (content | {part: content[part].replace(old, new)}).items():
            archive.writestr(name, data)
