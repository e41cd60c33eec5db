"""The manual and the API's schema as pages. They need no other host, since labs are often offline.

The manual is the repository's own Markdown, which `pages/` links to, so its links hold as they are.
"""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader
from markdown_it import MarkdownIt

from gclab_api.route import Route

PAGES = Path(__file__).parent / "pages"
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}

router = APIRouter(route_class=Route, include_in_schema=False)
_templates = Environment(loader=PackageLoader("gclab_api"), autoescape=True)


@router.get("/docs")
def get_api(request: Request) -> HTMLResponse:
    return HTMLResponse(_templates.get_template("api.html").render(request.app.openapi()))


@router.get("/manual")
def get_contents() -> RedirectResponse:
    return RedirectResponse("manual/README.md#the-manual")


@router.get("/manual/{name:path}")
def get_page(name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    if not name.endswith(".md"):
        return FileResponse(PAGES / name)
    return HTMLResponse(_rendered(name), headers=POLICY)


def anchor_of(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


@cache
def _files() -> set[str]:
    found = (*PAGES.glob("*.md"), *(PAGES / "docs").rglob("*.*"))
    return {path.relative_to(PAGES).as_posix() for path in found}


@cache
def _rendered(name: str) -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens, headings = markdown.parse((PAGES / name).read_text(encoding="utf-8")), []
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", anchor_of(following.content))
            headings.append(following.content.replace("`", ""))
    body = markdown.renderer.render(tokens, markdown.options, {})
    # What is too wide scrolls, also by the keyboard.
    body = body.replace("<table>", '<div class="scroll" tabindex="0"><table>')
    body = body.replace("</table>", "</table></div>").replace("<pre>", '<pre tabindex="0">')
    about: dict[str, Any] = {"title": headings[0], "top": "../" * (1 + name.count("/"))}
    return _templates.get_template("manual.html").render(about, body=body)
