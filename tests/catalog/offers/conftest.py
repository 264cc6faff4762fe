from tests.catalog.offers.ledger_kit import kit  # noqa: F401
