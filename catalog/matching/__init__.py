"""Grouping offers into products."""
