"""Mail to a shopper when a price falls or a product is back in stock."""
