"""The site's stylesheet and scripts."""

from pathlib import Path

from flask import Blueprint, Response, url_for

from search_web.asset_bundle import AssetBundle

blueprint = Blueprint("assets", __name__)

_HERE = Path(__file__).parent
# Later files build on earlier ones.
_STYLES = ("tokens", "elements", "components", "chrome", "cards", "results", "product", "chart")
_BUNDLE = AssetBundle(
    "site.css", (_HERE / "styles" / f"{name}.css" for name in _STYLES), _HERE.glob("static/*")
)


def asset_url(name: str) -> str:
    return url_for("assets.asset", version=_BUNDLE.version, name=name)


@blueprint.get("/assets/<version>/<name>")
def asset(version: str, name: str) -> Response:
    return _BUNDLE.response(version, name)
