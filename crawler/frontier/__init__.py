"""The frontier: every URL known of a shop, what became of it, and when it is due."""
