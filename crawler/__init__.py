"""Finds and fetches the pages, feeds and images of shops, politely."""
