"""The pages. Each is ``templates/NAME.html`` and ``static/pages/NAME.js``, and reads the store through the API."""

from functools import partial
from typing import NamedTuple

from flask import Flask, render_template


class Page(NamedTuple):
    """``icon`` is a symbol of ``static/icons.svg``. A page without one is left out of the menu."""

    name: str
    rule: str
    title: str
    icon: str | None = None


PAGES = [
    Page("search", "/", "Search", "search"),
    Page("draw", "/draw", "Draw", "brush"),
    Page("alerts", "/alerts", "Alerts", "bell"),
    Page("concepts", "/concepts", "Concepts", "graph"),
    Page("console", "/console", "Console", "terminal"),
    Page("corrections", "/corrections", "Corrections", "pencil"),
    Page("ingest", "/ingest", "Ingest", "upload"),
    Page("photo", "/photos/<id>", "Photo"),
]


def add_routes(app: Flask) -> None:
    for page in PAGES:
        app.add_url_rule(page.rule, f"{page.name}_page", partial(_show, page))


def _show(page: Page, **parts: str) -> str:
    return render_template(f"{page.name}.html", page=page, menu=[one for one in PAGES if one.icon], **parts)
