"""URLs: their normal form, their patterns, and which of them belong to a crawl."""
