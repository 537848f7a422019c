"""Offline HTML pages. A template in templates/ extends page.html, and every value in it is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from efbench.version import __version__

_TEMPLATES = Environment(
    loader=PackageLoader("efbench.report.common"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, /, title: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(title=title, version=__version__, **values)
