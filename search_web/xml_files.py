"""Responses in XML: feeds, sitemaps and the search description."""

import re

from flask import Response, render_template, request

_CACHED_SECONDS = 600
# No escape can carry these, and one of them in a shop's title would make the whole file unreadable.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_file(template: str, mimetype: str, **values: object) -> Response:
    response = Response(_FORBIDDEN.sub("", render_template(template, **values)), mimetype=mimetype)
    response.cache_control.max_age = _CACHED_SECONDS
    response.add_etag()
    response.make_conditional(request)
    return response
