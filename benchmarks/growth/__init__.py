"""How importing, matching, indexing and the pages keep up as the catalogue grows."""
