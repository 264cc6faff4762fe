"""What a storefront is asked, and what it answers."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Request:
    path: str
    query: Mapping[str, str]

    def number(self, name: str, default: int) -> int:
        """A positive whole parameter; the default for anything else."""
        text = self.query.get(name, "")
        return (int(text[:18]) if text.isdecimal() else 0) or default


@dataclass(frozen=True, slots=True)
class Response:
    body: bytes
    content_type: str
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def json_response(value: object, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(value).encode(), "application/json; charset=utf-8", headers=headers or {})
