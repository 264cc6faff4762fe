"""Stream the records of a large XML file that may not be well-formed, such as a feed or a sitemap.

The text is cut at the records' tags, and lxml parses one record at a time. One recovering parser for the
whole file would nest every later record inside an unclosed tag, and stop at its depth limit. The parser
never sees a DTD, so no entity is expanded and no other file is opened.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from html import escape
from typing import NamedTuple

from lxml import etree

from common import limits
from common.errors import InputError

_SECTION_ENDS = {"<![": "]]>", "<!-": "-->"}
_NAMESPACE = re.compile(r"""xmlns:([A-Za-z_][\w.-]*)\s*=\s*["']([\w:/.#-]+)["']""", re.ASCII)
_UNESCAPED = re.compile(
    r"(?P<cdata><!\[CDATA\[.*?(?:\]\]>|\Z))|&#(?P<decimal>[0-9]{1,6});|&#x(?P<hex>[0-9a-fA-F]{1,5});"
    r"|&(?!(?:amp|lt|gt|quot|apos);)|<(?![\w/!?])",
    re.DOTALL,
)
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SURROGATES = range(0xD800, 0xE000)


class XmlRecord(NamedTuple):
    line: int
    """Where the record starts, counted from 1."""
    element: etree._Element
    """As much of the record as lxml could recover."""
    problem: str | None
    """lxml's message, if the record is not well-formed even after repair."""
    text: str
    before: str = ""
    """What stands between the previous record and this one, such as the tag of a new parent."""


class XmlRecordReader:
    """Reads one file's elements of the given names, in any letter case and under any prefix.

    `namespaces` are prefixes that the file may use without declaring them. `repair` is applied to a
    malformed record before the standard repairs. With `are_nested`, a record may hold an element of its
    own name; without it, such a tag begins the next record.
    """

    def __init__(
        self,
        names: Iterable[str],
        namespaces: dict[str, str] | None = None,
        repair: Callable[[str], str] | None = None,
        are_nested: bool = False,
    ) -> None:
        name = rf"(?:[\w.-]{{1,30}}:)?(?:{'|'.join(map(re.escape, names))})"
        self._marks = re.compile(rf'<(?:!\[CDATA\[|!--|(/?)({name})(?:\s(?:"[^"<]*"|[^<>])*+)?>)', re.I)
        self._are_nested = are_nested
        self._namespaces = namespaces or {}
        self._repair = repair
        self._parser = _recovering_parser()
        self._opening = ""
        self._line = 1
        self.tail = ""
        """After `read`: the text that follows the last record. Empty if the file ends inside a record."""

    def read(self, pieces: Iterable[str]) -> Iterator[XmlRecord]:
        """Yield each record. An unclosed one ends where the next begins, or at the file's last whole tag.

        Raises InputError for a record or comment of more than FEED_ROW_BYTES.
        """
        text, is_open = "", False
        for piece in pieces:
            text += piece
            spans, is_open = self._find_records(text)
            done = 0
            for start, end in spans:
                self._opening = self._opening or self._opening_tag(text)
                self._line += text.count("\n", done, start)
                yield self._parse(text[start:end], text[done:start])
                self._line += text.count("\n", start, end)
                done = end
            text = text[done:]
            if len(text) > limits.FEED_ROW_BYTES and not is_open and "<!" not in text:
                # Whatever stands between records is dropped, except what may begin the next tag.
                self._line += text.count("\n", 0, -limits.KB)
                text = text[-limits.KB :]
            elif len(text) > limits.FEED_ROW_BYTES:
                size = limits.FEED_ROW_BYTES // limits.MB
                raise InputError(f"No item ends within {size} MB after line {self._line}.")
        if not is_open:
            self.tail = text
            return
        start = next(self._record_tags(text)).start()
        self._opening = self._opening or self._opening_tag(text)
        self._line += text.count("\n", 0, start)
        yield self._parse(text[start : text.rfind(">") + 1], text[:start])

    def _find_records(self, text: str) -> tuple[list[tuple[int, int]], bool]:
        """Return the spans of the records that end in the text, and whether another one is still open."""
        spans = []
        opening = None
        depth = 0
        for tag in self._record_tags(text):
            if opening and tag[2].lower() != opening[2].lower():
                continue  # A child, such as the `<url>` of an item's image.
            if tag[0].endswith("/>"):
                spans += [] if opening else [tag.span()]
                continue
            if opening and self._are_nested and (depth or not tag[1]):
                depth += -1 if tag[1] else 1
                continue
            if opening:
                spans.append((opening.start(), tag.end() if tag[1] else tag.start()))
            opening = None if tag[1] else tag
        return spans, opening is not None

    def _record_tags(self, text: str) -> Iterator[re.Match[str]]:
        """Yield the opening and closing tags of records, except in comments and CDATA."""
        position = 0
        while mark := self._marks.search(text, position):
            position = mark.end()
            if mark[1] is None:
                position = text.find(_SECTION_ENDS[mark[0][:3]], position)
                if position < 0:
                    return
            elif "=" in mark[0] or not mark[0].endswith("/>"):
                yield mark

    def _opening_tag(self, start: str) -> str:
        """Return a root tag that declares the prefixes found at the start of the file."""
        prefixes = self._namespaces | dict(_NAMESPACE.findall(start))
        return "<records {}>".format(" ".join(f'xmlns:{name}="{uri}"' for name, uri in prefixes.items()))

    def _parse(self, text: str, before: str) -> XmlRecord:
        root, problem = self._parse_once(text)
        if problem:
            repaired = self._repair(text) if self._repair else text
            root, problem = self._parse_once(_repair_characters(repaired))
        return XmlRecord(self._line, root[0] if len(root) else root, problem, text, before)

    def _parse_once(self, text: str) -> tuple[etree._Element, str | None]:
        root = etree.fromstring(f"{self._opening}{text}</records>", self._parser)
        log = self._parser.error_log
        return root, next((entry.message for entry in log if entry.level >= etree.ErrorLevels.ERROR), None)


def find_record_name(start: str, usual_names: Container[str]) -> str | None:
    """Guess the element that holds one record, from a file's text that begins at its root element.

    This follows the bulk of the content down from the root, to one of `usual_names` (in lower case), else
    to the first element that is repeated, else to the last that has several fields.
    """
    parent = etree.fromstring(_repair_characters(start), _recovering_parser())
    chain: list[list[etree._Element]] = []
    while parent is not None:
        groups: dict[str, list[etree._Element]] = {}
        for child in parent.iterchildren(etree.Element):
            if len(child) or len(child.attrib) > 1:
                groups.setdefault(local_name(child), []).append(child)
        if not groups:
            break
        for name, group in groups.items():
            if name in usual_names and len(group) > 1:
                return name
        chain.append(max(groups.values(), key=_count_fields))
        if local_name(chain[-1][0]) in usual_names:
            return local_name(chain[-1][0])
        parent = chain[-1][0]
    repeated = [group for group in chain if len(group) > 1] or chain[::-1]
    return local_name(repeated[0][0]) if repeated else None


def _count_fields(elements: list[etree._Element]) -> int:
    return sum(1 + len(each.attrib) for element in elements for each in element.iter(etree.Element))


def _recovering_parser() -> "etree.XMLParser":
    return etree.XMLParser(
        recover=True, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )


def _repair_characters(text: str) -> str:
    """Mend what XML does not allow. Recovery would drop it, or store bytes that cannot be read back."""
    return _CONTROLS.sub("", _UNESCAPED.sub(_escape, text))


def _escape(found: re.Match[str]) -> str:
    """Escape a bare `&` or `<`, which recovery would drop from a URL. `&nbsp;` then stays in the text."""
    if not (found["decimal"] or found["hex"]):
        return found["cdata"] or escape(found[0])
    code = int(found["decimal"]) if found["decimal"] else int(found["hex"], 16)
    return "\ufffd" if code in _SURROGATES else escape(chr(code))


def local_name(element: etree._Element) -> str:
    """Return an element's name in lower case, without its namespace or prefix."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()


def tag_prefix(element: etree._Element) -> str:
    """Return the prefix that an element was written with, whether or not the file declared it."""
    tag = str(element.tag)
    return (element.prefix or "") if tag.startswith("{") else tag.rpartition(":")[0]
