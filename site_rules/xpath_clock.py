"""A timeout for XPath. libxml2 cannot be interrupted, so a path is rewritten to look at the clock itself.

A predicate that always holds is put wherever work can multiply. It raises once the time is up.
"""

import re
import time

from lxml import etree

# Python is called for the first node of each set only.
_LOOK = "[position() > 1 or in-time($deadline)]"
_LOOK_HERE = f"self::node(){_LOOK}"
_NAME = r"[^\W\d][\w.-]*+"
_NODE_TYPE = r"""(?:node|text|comment|processing-instruction)\s*\(\s*(?:"[^"]*"|'[^']*')?\s*\)"""
_TOKEN = re.compile(
    rf"""
      "[^"]*" | '[^']*'
    | \A [\s(]* \.? //                                        # one walk from one node
    | (?P<step> {_NAME} \s* :: \s* (?: {_NODE_TYPE} | (?:{_NAME}:)? (?:\*|{_NAME}) ) | \.\. )
    | // \s* (?P<descendant> \* | {_NAME} ) (?! \s* [\[(:] )
    | (?P<slashes> //? ) (?P<leads_on> (?= \s* [\w*@.] ) )?
    | (?P<place> \[ \s* [0-9]+ \s* \] )
    | {_NAME} | \s+ | .
    """,
    re.VERBOSE | re.DOTALL,
)


def timed_xpath(path: str) -> etree.XPath:
    """Call it with a `deadline` on the clock of `time.thread_time`. Past that it raises TimeoutError."""
    etree.XPath(path)  # rewriting must not mend a malformed path
    return etree.XPath(_with_looks(path), extensions={(None, "in-time"): _in_time})


def _in_time(_context: object, deadline: float) -> bool:
    if time.thread_time() > deadline:
        raise TimeoutError
    return True


def _with_looks(path: str) -> str:
    """A predicate runs once for each node, so it looks before each move. A step along an axis merges the
    sets of many nodes, so it looks after its own predicates, unless the last of them picks one node."""
    written = []
    owes_look = [False]  # for the path, and for each open predicate
    for token in _TOKEN.finditer(path):
        text, in_predicate = token[0], len(owes_look) > 1
        if token["place"]:
            owes_look[-1] = False
        elif text == "[":
            text = f"{_LOOK}[" if in_predicate else text
            owes_look.append(False)
        elif not text.isspace():
            if owes_look[-1]:
                written.append(_LOOK)
            # From one node there is nothing to merge, and libxml2 can stop at the first that it finds.
            from_one = in_predicate and path[: token.start()].endswith(("[", "(", "[.", "(."))
            owes_look[-1] = bool(token["step"] or token["descendant"]) and not from_one
            if text == "]":
                owes_look.pop()
            text = _move(token, in_predicate)
        written.append(text)
    return "".join(written) + (_LOOK if owes_look[-1] else "")


def _move(token: re.Match[str], in_predicate: bool) -> str:
    before = f"{_LOOK_HERE}/" if in_predicate else ""
    if step := token["step"]:
        return before + ("parent::node()" if step == ".." else step)
    if name := token["descendant"]:
        return f"/{before}descendant::{name}"
    if token["slashes"] == "//":
        return f"/{before}descendant-or-self::node(){_LOOK}/"
    if token["slashes"] and in_predicate:
        return f"/{_LOOK_HERE}" if token["leads_on"] is None else f"/{before}"
    return token[0]
