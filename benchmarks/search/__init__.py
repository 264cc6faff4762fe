"""Search speed beside the plain full-text query and Meilisearch: `python -m benchmarks.search`."""
