"""Long work that a page starts: it runs in threads of the web process, and reports to the database."""
