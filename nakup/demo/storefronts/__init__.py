"""The software that each demo shop runs: its addresses, pages and quirks."""
