import pytest

from parser.feeds.feed import FeedHints, open_feed


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The offers and bad rows of a feed with this content."""
    path = tmp_path_factory.mktemp("feeds") / "feed"

    def entries(content, **hints):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_feed(path, FeedHints(**{"currency": "EUR", **hints})) as feed:
            return list(feed.entries())

    return entries
