"""Fetching one page, and telling what came: a page, a block, a redirect, a duplicate."""
