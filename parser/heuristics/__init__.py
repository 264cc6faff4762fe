"""What a page shows to people, read the way a shopper reads it."""
