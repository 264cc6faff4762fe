"""Shoppers' alerts and the outbox."""
