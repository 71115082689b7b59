"""Tables and views in DuckDB, PostgreSQL and SQLite."""
