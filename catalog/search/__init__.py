"""Full-text search over products: one analyzer and one ranker above SQLite's FTS5 and MySQL's FULLTEXT."""
