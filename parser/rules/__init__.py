"""Reading pages by rules, and writing, testing and repairing those rules."""
