"""The OpenAPI schema as a page. FastAPI's own viewer needs a CDN, and labs are often offline."""

from typing import Any

from jinja2 import Environment, PackageLoader


def render(schema: dict[str, Any]) -> str:
    templates = Environment(loader=PackageLoader("gclab_api"), autoescape=True)
    return templates.get_template("manual.html").render(schema)
