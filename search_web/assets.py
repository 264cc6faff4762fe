"""The stylesheet and scripts, served under an address that changes with their content."""

from functools import cache
from pathlib import Path

from flask import Blueprint, Response, abort, request, url_for

from catalog.db.columns import digest_of

blueprint = Blueprint("assets", __name__)

_HERE = Path(__file__).parent
# Later files build on earlier ones.
_STYLES = ("tokens", "elements", "components", "chrome", "cards", "results", "product", "chart")
# The platform's own table is not to be trusted: on Windows it may call a script plain text.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_YEAR = 365 * 24 * 3600


@cache
def _files() -> dict[str, bytes]:
    stylesheet = b"\n".join((_HERE / "styles" / f"{name}.css").read_bytes() for name in _STYLES)
    static = sorted(path for path in (_HERE / "static").iterdir() if path.suffix in _TYPES)
    return {"site.css": stylesheet} | {path.name: path.read_bytes() for path in static}


@cache
def _version() -> str:
    return digest_of(b"".join(_files().values()))[:12]


def asset_url(name: str) -> str:
    return url_for("assets.asset", version=_version(), name=name)


def unchanging(body: bytes, mimetype: str, tag: str) -> Response:
    """A response that may be cached for ever, because its address names its content."""
    response = Response(body, mimetype=mimetype)
    response.headers["Cache-Control"] = f"public, max-age={_YEAR}, immutable"
    response.set_etag(tag)
    response.make_conditional(request)
    return response


@blueprint.get("/assets/<version>/<name>")
def asset(version: str, name: str) -> Response:
    if name not in _files():
        abort(404)
    body, mimetype = _files()[name], _TYPES[Path(name).suffix]
    # During an upgrade, a page may ask one process for the files of another.
    return unchanging(body, mimetype, version) if version == _version() else Response(body, mimetype=mimetype)
