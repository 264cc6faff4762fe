"""What the admin's templates can use, beside what the site gives all templates."""

from flask import Flask
from flask_wtf.csrf import generate_csrf

from admin_gui import wording
from admin_gui.assets import admin_asset
from admin_gui.care.bars import bars
from admin_gui.care.facts import is_unstarted, own_bytes, own_requests
from catalog import limits
from catalog.images import thumbnail_path
from catalog.wording import counted


def prepare_templates(app: Flask) -> None:
    app.jinja_env.globals.update(
        admin_asset=admin_asset,
        bars=bars,
        csrf_token=generate_csrf,
        is_unstarted=is_unstarted,
        limits=limits,
        thumbnail_path=thumbnail_path,
    )
    app.jinja_env.filters.update(
        counted=counted,
        duration=wording.duration,
        figure=wording.figure,
        own_bytes=own_bytes,
        own_requests=own_requests,
        platform_name=wording.platform_name,
        share=wording.share,
        size=wording.size,
        when=wording.when,
    )
