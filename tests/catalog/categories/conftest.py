import pytest

from tests.catalog.matching.market import Market


@pytest.fixture
def market(database, settings):
    return Market(database, settings)
