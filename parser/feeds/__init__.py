"""Google Merchant feeds and plain price lists. Start at `load.load_feed`."""
