"""Adding, probing and editing shops, for the pages and the API alike."""
