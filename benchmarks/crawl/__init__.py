"""Crawls of generated loopback shops: beside the peers, at a polite pace, and for memory."""
