"""The changes that the editor's page can ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from catalog import limits
from catalog.errors import InputError

TypedSelectors = Annotated[list[dict[str, str]], Field(max_length=limits.TYPED_SELECTORS)]
FieldKey = Annotated[str, Field(max_length=limits.NAME_LENGTH)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Click(_Message):
    action: Literal["click"]
    field: FieldKey
    element: int
    keep_old: bool = False


class Typing(_Message):
    """No selectors remove the field's rule."""

    action: Literal["type"]
    field: FieldKey
    selectors: TypedSelectors


class Condition(_Message):
    action: Literal["condition"]
    url: str
    when: TypedSelectors


class Setting(_Message):
    action: Literal["setting"]
    key: Literal["locale", "currency", "encoding"]
    value: str


class Removal(_Message):
    """Of the block that reads the page."""

    action: Literal["remove"]


class Draft(_Message):
    """Unsaved rule text, a change to make to it, and the stored page to try it on."""

    text: str
    page: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    as_list: bool | None = None
    """None leaves the kind of page to the rules and the parser."""
    edit: Annotated[Click | Typing | Condition | Setting | Removal, Field(discriminator="action")] | None = (
        None
    )


def read_draft(body: bytes) -> Draft:
    try:
        return Draft.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:80] or "body"
        raise InputError(f"The editor’s request cannot be read: {where}: {fault['msg'][:200]}.") from None
