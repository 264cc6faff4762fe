"""The frontier and what the crawler has learnt about each shop."""
