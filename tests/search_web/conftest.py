import pytest

from catalog.db.database import open_database
from catalog.settings import Settings
from tests.search_web.market import Market


@pytest.fixture
def market(database, settings):
    """Empty, and the test's own."""
    return Market(database, settings)


@pytest.fixture(scope="session")
def full_market(tmp_path_factory):
    """Shared: a test may not change its offers."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("market"))
    with open_database(settings) as database:
        yield Market(database, settings).fill()


@pytest.fixture(scope="session")
def shopper(full_market):
    return full_market.shopper()
