"""The rule editor's pages."""
