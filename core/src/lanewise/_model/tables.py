"""Shows a report as plain text in a terminal, and as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()  # The columns that are aligned to the right.

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligners = [str.rjust if at in self.numeric else str.ljust for at in range(len(self.header))]
        padded = (zip(aligners, line, widths, strict=True) for line in lines)
        return "\n".join("  ".join(align(cell, width) for align, cell, width in it).rstrip() for it in padded)

    def html(self) -> str:
        body = "\n".join(self._html_row("td", row) for row in self.rows)
        return f"<table>\n<thead>{self._html_row('th', self.header)}</thead>\n<tbody>{body}</tbody>\n</table>"

    def _html_row(self, tag: str, row: Sequence[str]) -> str:
        cells = []
        for at, cell in enumerate(row):
            side = "right" if at in self.numeric else "left"
            cells.append(f'<{tag} style="text-align: {side}">{_escaped(cell)}</{tag}>')
        return f"<tr>{''.join(cells)}</tr>"


class Lines(NamedTuple):
    lines: Sequence[str]

    def text(self) -> str:
        return "\n".join(map(printable, self.lines))

    def html(self) -> str:
        return "<pre>" + "\n".join(map(_escaped, self.lines)) + "</pre>"


class Report:
    """Makes both of its forms from one list of sections."""

    def _sections(self) -> list[Table | Lines]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_html_(self) -> str:
        sections = "\n".join(section.html() for section in self._sections())
        # The classes stop notebooks from reading a name with dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{sections}\n</div>'


def printable(text: str) -> str:
    """A name from a file, with whatever a terminal would obey written as an escape."""
    return text if text.isprintable() else repr(text)[1:-1]


def _escaped(text: str) -> str:
    import html  # Only a notebook needs it, and it takes milliseconds to import.

    return html.escape(printable(text))
