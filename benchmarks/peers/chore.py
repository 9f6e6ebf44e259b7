"""The benchmark's chore as four plain functions. Run alone, it is the `csv.DictReader` peer."""

import csv
import sys
from collections import defaultdict
from pathlib import Path


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def keep(rows, threshold):
    return [row for row in rows if float(row["amount"]) > threshold]


def total(rows):
    totals = defaultdict(float)
    for row in rows:
        totals[row["category"]] += float(row["amount"])
    return dict(totals)


def write(totals, path):
    lines = [
        "| category | amount |",
        "|---|---|",
        *(f"| {name} | {sum:.2f} |" for name, sum in totals.items()),
    ]
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


if __name__ == "__main__":
    write(total(keep(read(sys.argv[1]), 200)), "peer.md")
