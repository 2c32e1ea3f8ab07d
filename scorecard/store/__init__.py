"""The ledger: append-only, hash-chained entries in SQLite or PostgreSQL, and the stored form of each entry."""
