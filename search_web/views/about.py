"""The pages of text: how offers are ranked, privacy, contact, and who is crawling."""

from flask import Blueprint, render_template

from catalog.pricing.lows import DEAL_PERCENT
from catalog.site_pages import PageName, page_text
from search_web.context import current_database
from search_web.default_pages import default_text
from search_web.language import gettext as _
from search_web.plain_text import blocks_of

blueprint = Blueprint("about", __name__)


@blueprint.get("/ranking")
def ranking() -> str:
    return render_template("site/ranking.html", deal_percent=DEAL_PERCENT)


@blueprint.get("/bot")
def bot() -> str:
    return render_template("site/bot.html")


@blueprint.get("/privacy")
def privacy() -> str:
    return _edited_page("privacy", _("Privacy"))


@blueprint.get("/contact")
def contact() -> str:
    return _edited_page("contact", _("Contact"))


def _edited_page(name: PageName, heading: str) -> str:
    with current_database().read() as db:
        text = page_text(db, name) or default_text(name)
    return render_template("site/text_page.html", heading=heading, blocks=blocks_of(text))
