"""Markdown tables, ready to paste."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from statistics import geometric_mean


def number(value: float) -> str:
    """Three significant digits, and no exponent. NaN stands for no figure."""
    if math.isnan(value):
        return ""
    rounded = float(f"{value:.3g}")
    decimals = max(0, 2 - math.floor(math.log10(abs(rounded)))) if rounded else 0
    return f"{rounded:,.{decimals}f}"


def ratio(value: float) -> str:
    return number(value) and f"{number(value)}\N{MULTIPLICATION SIGN}"


def mean_ratio(values: Iterable[float]) -> str:
    """The geometric mean of the figures that there are."""
    known = [value for value in values if not math.isnan(value)]
    return ratio(geometric_mean(known)) if known else ""


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """Prints a table, unless it has no rows. Columns after `text_columns` go right. Only a terminal gets padding."""
    lines = [header, *rows]
    if len(lines) == 1:
        return
    widths = [max(3, *map(len, column)) if sys.stdout.isatty() else 0 for column in zip(*lines)]
    lines.insert(1, ["---" if i < text_columns else "--:" for i in range(len(header))])
    print(f"### {title}\n")
    for line in lines:
        cells = (cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(line))
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
