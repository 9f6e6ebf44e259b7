import pytest

from command_agent import UnattendedChannel


def append(agent, sheet, rows=({"id": 1},)):
    return agent.run("sheet.append", {"rows": list(rows), "path": "t.xlsx", "sheet": sheet})


def test_no_rows_need_no_approval_and_change_nothing(agent, folder):
    append(agent, "Tickets").check()
    before = (folder / "t.xlsx").read_bytes()
    append(agent.using(UnattendedChannel()), "Tickets", rows=[]).check()
    assert (folder / "t.xlsx").read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("Tickets", "Tikets", "waiting"), ("Sales June", "Sales July", "done"), ("202403", "202404", "done")],
)
def test_a_mistyped_name_does_not_add_a_sheet_unasked(agent, old, new, status):
    append(agent, old).check()
    result = append(agent, new)
    assert result.status == status
    assert status == "done" or f"{old!r} may be meant" in result.error
