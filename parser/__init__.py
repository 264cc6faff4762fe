"""Turns the bytes of pages and feeds into offers."""
