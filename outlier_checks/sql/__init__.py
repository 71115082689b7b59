"""A schema and its baseline as one SELECT of the flagged rows."""
