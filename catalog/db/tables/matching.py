"""What the matcher keeps between runs."""
