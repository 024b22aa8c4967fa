"""What calls give besides dataframes, and how a notebook shows it."""

import re
from dataclasses import dataclass
from html import escape

import polars as pl

_MOST_FINDINGS_SHOWN = 10
_FINDING_COLUMNS = ["verdict", "kind", "cost_ms", "victim", "culprit", "evidence", "advice", "next"]


@dataclass(frozen=True, eq=False)
class Answer:
    """A conclusion, and the rows that it rests on."""

    #: The query, and the scope that it took.
    title: str
    #: In sentences, the main one first.
    verdict: list[str]
    rows: pl.DataFrame
    #: How to read the rows, and what the trace lacks.
    notes: list[str]
    #: What may make the figures wrong.
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.verdict, *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(line)}</p>" for line in str(self).splitlines())
        are_findings = set(_FINDING_COLUMNS) <= set(self.rows.columns)
        return sentences + (_findings_table(self.rows) if are_findings else self.rows._repr_html_())


def _findings_table(findings: pl.DataFrame) -> str:
    """polars would cut the sentences short."""

    def cell(value: object) -> str:
        text = f"{value:,.1f}" if isinstance(value, float) else str(value or "")
        return f'<td style="text-align: left">{escape(text)}</td>'

    shown = findings.select(_FINDING_COLUMNS).head(_MOST_FINDINGS_SHOWN)
    head = "".join(f'<th style="text-align: left">{name}</th>' for name in shown.columns)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in shown.rows())
    rest = f"<p>findings() gives all {findings.height}.</p>" if findings.height > shown.height else ""
    return f"<table><tr>{head}</tr>{body}</table>{rest}" if body else ""


@dataclass(frozen=True, repr=False)
class FlameGraph:
    """A notebook shows it inline."""

    svg: str

    def __repr__(self) -> str:
        return "<etl_analyze.FlameGraph>"

    def _repr_html_(self) -> str:
        """In a frame, its script for zooming and searching runs, and cannot reach the notebook."""
        size = re.search(r'<svg[^>]* height="(\d+)"', self.svg)
        head = "<!DOCTYPE html><style>body { margin: 0 } body > svg { width: 100% }</style>"
        # The script keeps its state in the URL, which such a frame may not change.
        head += "<script>history.replaceState = () => {}</script>"
        page = head + self.svg[self.svg.index("<svg") :]
        height = int(size[1]) + 8 if size else 600
        style = f"width: 100%; height: {height}px; border: 0"
        return f'<iframe sandbox="allow-scripts allow-modals" style="{style}" srcdoc="{escape(page)}"></iframe>'
