"""The ledger of offers: what each shop asks for what, and since when."""
