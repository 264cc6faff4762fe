"""The link or picture that an element stands for."""

from selectolax.lexbor import LexborNode

# Lazy loaders keep the real picture in a data attribute, and a placeholder in `src`.
IMAGE_ATTRIBUTES = ("data-src", "data-original", "data-lazy-src", "data-lazy", "src", "data-srcset", "srcset")


def link_of(node: LexborNode) -> str:
    """The `href` of the element or of the first link in it, else its text."""
    link = node.css_first("[href]")
    return (link.attrs.get("href") or "") if link else node.text(strip=True)


def image_of(node: LexborNode) -> str:
    """The address of the picture that the element is, holds or links to, else its text."""
    image = node.css_first("img") or node
    for name in (*IMAGE_ATTRIBUTES, "href"):
        address = (image.attrs.get(name) or "").strip()
        if address and not address.startswith("data:"):
            return first_source(address) if name.endswith("srcset") else address
    return node.text(strip=True)


def first_source(srcset: str) -> str:
    return srcset.partition(" ")[0].rstrip(",")
