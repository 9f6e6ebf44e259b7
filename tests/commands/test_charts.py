import pytest
from lxml import etree
from standard import step

pytest_plugins = ["standard"]

SALES = 'month,sold,_cost\n2025-03,"1,200.50",3\n2025-01,800,\n2025-02,950,4\n'


def texts(path):
    return ["".join(text.itertext()) for text in etree.parse(path).iter("{*}text")]


@pytest.mark.parametrize("kind", ["bar", "line", "scatter"])
def test_a_chart_names_its_axes_and_series(on_table, kind):
    on_table(
        SALES, step("chart.draw", x="Month", y=["sold", "_cost"], path="c.svg", kind=kind, title="$5 <b> $6")
    )
    assert {"$5 <b> $6", "month", "sold", "_cost", "1,200"} <= set(texts("c.svg"))


def test_a_plain_request_draws_a_png(agent, folder):
    (folder / "t.csv").write_text(SALES)
    assert agent.do("draw a bar chart of sold by month from t.csv to c.png").error is None
    assert (folder / "c.png").read_bytes().startswith(b"\x89PNG")


def test_a_week_with_no_rows_still_gives_a_chart(on_table):
    on_table("month,sold\n", step("chart.draw", x="month", y=["sold"], path="c.svg", kind="line"))
    assert "No rows" in texts("c.svg")


@pytest.mark.parametrize(
    ("table", "path", "message"),
    [
        ("k,n\na,1\nb,soon\n", "c.png", "'soon'"),
        ("k,n\na,1\n", "c.jpg", ".png or .svg"),
        ("k,n\n" + "a,1\n" * 201, "c.png", "Group the rows"),
        ("k,n\n東京,1\n", "c.png", "Write an .svg"),
    ],
    ids=["text", "format", "too many", "font"],
)
def test_what_cannot_be_drawn(on_table, folder, table, path, message):
    assert message in on_table(table, step("chart.draw", x="k", y=["n"], path=path))
    assert not (folder / path).exists()
