"""What every page of the rule editor shares."""

from typing import Any

from flask import redirect, render_template, url_for
from werkzeug import Response

from admin_gui.workers import current_crew
from catalog.shops import Shop, get_shop
from parser.rules.breakage import broken_fields
from parser.stage.backlog import count_waiting
from search_web.context import current_database


def load_shop(shop_id: int) -> Shop:
    with current_database().read() as db:
        return get_shop(db, shop_id)


def render_page(name: str, shop: Shop, **values: Any) -> str:
    with current_database().read() as db:
        values |= {
            "breakages": broken_fields(db, shop),
            "waiting": count_waiting(db, [shop.id]).get(shop.id, 0),
            "has_worker": current_crew(db).parses,
        }
    return render_template(f"admin/rules/{name}.html", shop=shop, **values)


def to_proposal(shop: Shop, task_id: int) -> Response:
    return redirect(url_for("admin.rules.proposals.show", shop_id=shop.id, task_id=task_id), 303)
