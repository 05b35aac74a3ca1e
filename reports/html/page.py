"""One self-contained HTML file, from a template. It loads nothing, and runs only its own script."""

import hashlib
import secrets
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from .text import Cleaner, count, number, plural, to_json

TEMPLATES = Path(__file__).with_name("templates")
REPORT = "report.html"
_SCRIPTS = ("dom.js", "scales.js", "charts.js", "code.js", "viewer.js", "table.js", "main.js")


def write_page(folder: Path, template: str, clean: Cleaner, **values: Any) -> Path:
    """Replace `folder/report.html` in one step, so that a reader never finds half of it."""
    html = _environment().get_template(template).render(values, clean=clean, **_assets())
    path, partial = folder / REPORT, folder / f".{REPORT}.{secrets.token_hex(4)}"
    try:
        partial.write_text(html, "utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path


def is_watched(folder: Path) -> bool:
    """Whether its report is one that `--watch` keeps current."""
    path = folder / REPORT
    return path.is_file() and b'<p class="notice" id="watched">' in path.read_bytes()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_cleaned,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "short": count, "plural": plural, "data": _data}
    return environment


@pass_context
def _cleaned(context: Context, value: object) -> object:
    return value if isinstance(value, Markup) else context["clean"](str(value))


@pass_context
def _data(context: Context, value: object) -> Markup:
    """JSON for a script element, which only a `<` could end."""
    return Markup(to_json(value, context["clean"]).replace("<", "\\u003c"))


@cache
def _assets() -> dict[str, Markup]:
    style = (TEMPLATES / "page.css").read_text("utf-8")
    script = "\n".join((TEMPLATES / name).read_text("utf-8") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:;"
        " base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
