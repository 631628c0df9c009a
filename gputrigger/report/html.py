"""The one builder of HTML pages. Every piece of text passes through `escape`."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources
from string import Template

from matplotlib.figure import Figure

from ..version import __version__


def tag(name: str, text: object) -> str:
    return f"<{name}>{escape(f'{text:,}' if isinstance(text, int) else str(text))}</{name}>"


def table(content: tuple[Sequence[str], Iterable[Sequence[object]]], style: str = "numbers") -> str:
    """From a header and rows. The style 'words' aligns every column to the left."""
    header, rows = content
    body = "".join(f"<tr>{''.join(tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<div class="{style}"><table><tr>{"".join(tag("th", cell) for cell in header)}</tr>{body}</table></div>'


def picture(figure: Figure | None, title: str) -> str:
    if figure is None:
        return ""
    figure.savefig(data := io.BytesIO(), format="png", dpi=130)
    return f'<img alt="{escape(title)}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'


def page(title: str, parts: Iterable[str]) -> str:
    """A self-contained page from the results of the functions above."""
    template = Template((resources.files("gputrigger.data") / "report.html").read_text(encoding="utf-8"))
    return template.substitute(title=escape(title), version=escape(__version__), body="\n".join(parts))
