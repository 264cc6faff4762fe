"""The admin's pages: one blueprint a file."""
