"""A table as a bar, line or scatter chart."""

import io
import threading
import warnings
from contextlib import suppress
from datetime import datetime
from importlib.util import find_spec
from math import nan
from typing import Any, Literal, NamedTuple

from command_agent.commands.files import Written, file_to_write
from command_agent.commands.tables.frame import Frame
from command_agent.commands.tables.numbers import read_numbers
from command_agent.core.context import Context
from command_agent.core.errors import Failed, missing_extra
from command_agent.core.functions import command
from command_agent.core.kinds import Column, FilePath, Rows
from command_agent.core.pack import Pack
from command_agent.core.values import Json, abridge

MAX_BARS, MAX_POINTS, MAX_SERIES = 200, 100_000, 8

_DRAWING = threading.Lock()  # the style is global while a chart is drawn
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "date.converter": "concise",
    "svg.fonttype": "none",
    "svg.hashsalt": "chart",  # the same rows give the same file
    "text.parse_math": False,  # or what stands between two $ becomes a formula
}
# Told apart with any kind of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#f0e442")


class _Chart(NamedTuple):
    kind: str
    title: str
    x: str
    labels: list[str]
    positions: list[Any] | None  # numbers or dates; None where the labels are evenly spaced
    series: dict[str, list[float]]


def _chart(arguments: Json) -> _Chart:
    table, kind = Frame.of(arguments["rows"]), arguments.get("kind", "bar")
    if file_to_write(arguments["path"]).suffix.lower() not in (".png", ".svg"):
        raise Failed(f"{arguments['path']} names no picture format. End it with .png or .svg.")
    if not find_spec("matplotlib"):
        raise missing_extra("Drawing a chart", "charts")
    x, y = table.column(arguments["x"]), arguments["y"]
    series = {name: _numbers(table, name) for name in map(table.column, [y] if isinstance(y, str) else y)}
    most = MAX_BARS if kind == "bar" else MAX_POINTS
    if len(table) > most or not 0 < len(series) <= MAX_SERIES:
        raise Failed(
            f"A {kind} chart shows up to {most:,} rows, and 1 to {MAX_SERIES} columns as `y`. "
            "Group the rows, or take the first few."
        )
    title = arguments.get("title") or f"{', '.join(series)} by {x}"
    return _Chart(kind, title, x, table.texts(x), None if kind == "bar" else _positions(table, x), series)


def _numbers(table: Frame, column: str) -> list[float]:
    """A column's values to plot. A blank cell is a gap, and not a zero."""
    return [nan if n is None else float(n) for n in read_numbers(table.cells(column), column, table.decimal)]


def _positions(table: Frame, column: str) -> list[Any] | None:
    texts = table.texts(column)
    with suppress(ValueError):
        if all("-" in text[4:5] for text in texts):
            moments = [datetime.fromisoformat(f"{text}-01" if len(text) == 7 else text) for text in texts]
            return [
                moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment for moment in moments
            ]
    with suppress(Failed):
        return _numbers(table, column)
    return None


def _preview(arguments: Json) -> str:
    chart, path = _chart(arguments), arguments["path"]
    verb = "Replaces" if file_to_write(path).exists() else "Makes"
    lines = [" | ".join([chart.x, *chart.series])]
    for label, *values in zip(chart.labels[:MAX_BARS], *chart.series.values(), strict=False):
        lines.append(" | ".join([label, *(f"{value:.15g}".replace("nan", "") for value in values)]))
    return "\n".join(
        [f"{verb} {path}: a {chart.kind} chart of {len(chart.labels):,} rows, {chart.title!r}", *lines]
    )


def _cautions(arguments: Json) -> list[str]:
    """Refuse a chart that cannot be drawn, before the approval. There are never any cautions."""
    _chart(arguments)
    return []


@command(
    name="chart.draw",
    preview=_preview,
    cautions=_cautions,
    replaces=lambda arguments: [arguments["path"]],
    phrasings=[
        "draw a [bar](kind) chart of [amount](y) by [month](x) from [sales.csv](rows) to [chart.png](path)",
        "(draw|make|plot) a [bar](kind) chart of [amount](y) (by|over|against) [category](x) "
        "((in|from) [march.csv](rows)|) (to|as|into) [chart.png](path)",
    ],
)
def draw(
    context: Context,
    rows: Rows,
    x: Column,
    y: list[Column],
    path: FilePath,
    kind: Literal["bar", "line", "scatter"] = "bar",
    title: str | None = None,
    overwrite: bool | None = None,
) -> Written:
    """Draw a chart of a table as .png or .svg, with a bar or point for each row.

    Args:
        overwrite: True if the user said to replace the file
    """
    chart = _chart({"rows": rows, "x": x, "y": y, "path": path, "kind": kind, "title": title})
    context.files.write(context.path(path), _render(chart, path[-3:].lower()))
    return {"path": path}


def _render(chart: _Chart, form: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    sideways = chart.kind == "bar" and len(chart.labels) * (max(map(len, chart.labels), default=0) + 2) > 80
    height = max(4.5, 1 + len(chart.labels) * (0.12 + 0.1 * len(chart.series))) if sideways else 4.5
    with _DRAWING, rc_context(_STYLE), warnings.catch_warnings(record=True, action="always") as caught:
        figure = Figure(figsize=(8, height), layout="constrained")
        _plot(axes := figure.add_subplot(title=chart.title), chart, sideways)
        if len(chart.series) > 1:
            marks: Any = axes.containers if chart.kind == "bar" else axes.lines
            figure.legend(marks, list(chart.series), loc="outside lower center", ncols=4)
        if not chart.labels:
            axes.text(0.5, 0.5, "No rows", ha="center", transform=axes.transAxes)
        figure.savefig(output := io.BytesIO(), format=form, dpi=150, metadata={"Date": None})
    if form == "png" and any("missing from font" in str(warning.message) for warning in caught or ()):
        raise Failed(
            "The chart's font lacks some letters of these labels. Write an .svg, which can show them."
        )
    return output.getvalue()


def _plot(axes: Any, chart: _Chart, sideways: bool) -> None:
    names, values = (axes.yaxis, axes.xaxis) if sideways else (axes.xaxis, axes.yaxis)
    places = chart.positions or list(range(len(chart.labels)))
    order, width = sorted(range(len(places)), key=places.__getitem__), 0.8 / len(chart.series)
    for index, (numbers, colour) in enumerate(zip(chart.series.values(), _COLOURS, strict=False)):
        if chart.kind == "bar":
            centres = [place - 0.4 + width * (index + 0.5) for place in places]
            (axes.barh if sideways else axes.bar)(centres, numbers, width, color=colour)
        else:
            style = "o" if chart.kind == "scatter" else "o-" if len(places) <= 60 else "-"
            axes.plot(
                [places[i] for i in order], [numbers[i] for i in order], style, color=colour, markersize=4
            )
    if not chart.positions:
        step = 1 if chart.kind == "bar" else len(places) // 12 + 1
        labels = [" ".join(abridge(label, 40).partition("… (")[0].split()) for label in chart.labels[::step]]
        slanted = {"rotation": 30, "ha": "right"} if not sideways and len("".join(labels)) > 70 else {}
        names.set_ticks(places[::step], labels, **slanted)
    elif isinstance(places[0], float):
        names.get_major_locator().set_params(integer=all(place.is_integer() for place in places))
        names.set_major_formatter(lambda value, _: f"{value:.12g}")
    if sideways:
        axes.set_ylim(len(places) - 0.4, -0.6)
    names.set_label_text(chart.x)
    values.set_label_text(next(iter(chart.series)) if len(chart.series) == 1 else "")
    values.set_major_formatter(lambda value, _: f"{value:,.12g}")
    values.grid(True)


pack = Pack(name="chart", description="Draw bar, line and scatter charts", commands=[draw])
