"""The admin's stylesheet and scripts. They hold no secret, and the login page needs them."""

from functools import cache
from pathlib import Path

from flask import Blueprint, Response, abort, url_for

from catalog.db.columns import digest_of
from search_web.assets import unchanging

blueprint = Blueprint("admin_assets", __name__)

_HERE = Path(__file__).parent
_TYPES = {".css": "text/css", ".js": "text/javascript"}


@cache
def _files() -> dict[str, bytes]:
    stylesheet = b"\n".join(path.read_bytes() for path in sorted(_HERE.glob("styles/*.css")))
    static = sorted(path for path in _HERE.glob("**/static/*") if path.suffix in _TYPES)
    return {"admin.css": stylesheet} | {path.name: path.read_bytes() for path in static}


@cache
def _version() -> str:
    return digest_of(b"".join(_files().values()))[:12]


def admin_asset(name: str) -> str:
    return url_for("admin_assets.asset", version=_version(), name=name)


@blueprint.get("/assets/operator/<version>/<name>")
def asset(version: str, name: str) -> Response:
    if name not in _files():
        abort(404)
    body, mimetype = _files()[name], _TYPES[Path(name).suffix]
    return unchanging(body, mimetype, version) if version == _version() else Response(body, mimetype=mimetype)
