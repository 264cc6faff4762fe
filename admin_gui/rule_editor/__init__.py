"""The rule editor: a stored page beside its rules, and the way from a draft to a saved version."""
