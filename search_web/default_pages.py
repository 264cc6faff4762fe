"""The privacy and contact pages until the operator writes their own. They say what Nakup itself does."""

from catalog.site_pages import PageName
from search_web.context import current_settings
from search_web.language import gettext as _


def default_text(name: PageName) -> str:
    return "\n\n".join(_privacy() if name == "privacy" else _contact())


def _privacy() -> list[str]:
    paragraphs = [
        _("This site has no accounts or cookies for shoppers, and loads nothing from other sites."),
        "# " + _("Searches and links to shops"),
        _(
            "We count how many visitors go on to each shop a day. We keep the words of searches that found "
            "nothing for up to 90 days after they were last used. Neither is stored with anything about you."
        ),
        "# " + _("Shopping list"),
        _(
            "Your list is kept in your own browser. It is sent to us when you open it, so that we can work "
            "out its price, and we do not store it."
        ),
        "# " + _("Reports"),
        _(
            "A report is kept for a year at most. To limit abuse of our forms, a scrambled form of your IP "
            "address is kept for about two hours, apart from what you sent."
        ),
    ]
    if current_settings().sends_mail:
        paragraphs += [
            "# " + _("Price alerts"),
            _(
                "Your e-mail address is used only for the alerts that you ask for. It is deleted when you "
                "unsubscribe, after two days if you do not confirm, and after a year at the latest."
            ),
        ]
    return paragraphs


def _contact() -> list[str]:
    paragraphs = [
        _("We compare prices and sell nothing. For an order, a delivery or a return, please ask the shop."),
        _("If a price or a match is wrong, use “Report a problem” on the product’s page."),
    ]
    if address := current_settings().contact_email:
        paragraphs.append(_("For anything else, write to %(address)s.") % {"address": address})
    return paragraphs
