"""The package's XML and HTML templates, filled so that any text stays text."""

import re
from typing import Any

import jinja2

from scenestore.vocabulary import DATA

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(DATA), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def render(template: str, **values: Any) -> str:
    return _NOT_XML.sub("\ufffd", _TEMPLATES.get_template(template).render(values)) + "\n"
