"""Filling in worksheets."""

import csv


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write(path, rows, encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def fill(path, subject, shown, **cells):
    """Type on the row that shows a value, and return its number in a spreadsheet."""
    rows = read(path)
    (at,) = (at for at, row in enumerate(rows) if (row["subject"], row["value"]) == (subject, shown))
    rows[at] |= {name.replace("_", " "): text for name, text in cells.items()}
    write(path, rows)
    return at + 2
