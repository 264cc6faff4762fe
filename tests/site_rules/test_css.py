import pytest

from site_rules.document import Document
from site_rules.model import Selector
from site_rules.selectors import Scope

PAGE = Document("<main><nav><p><i><b title=' :is(x)'>far</b></i></p></nav></main><b>outside</b>")


@pytest.mark.parametrize(
    "query",
    [
        "main :is(p) b",
        "main :IS(ul,p) b",
        ":where(nav) b",
        "main>:is(nav) b",
        "nav :not(i) b",
        "main :has(i) b",
        ":is(main :is(p)) b",
        "[title=' :is(x)']",
    ],
)
def test_a_pseudo_class_is_tried_on_every_ancestor(query):
    assert [found.value for found in Scope(PAGE).find(Selector(css=query))] == ["far"]
