"""The pages, feeds and JSON API of the shopper."""
