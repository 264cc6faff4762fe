import pytest

from tests.admin_gui.rule_editor.bench import Bench


@pytest.fixture
def bench(database, settings, shop):
    return Bench(database, settings, shop)
