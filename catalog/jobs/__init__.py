"""Who is working on what: workers, leases and the counts of work done."""
