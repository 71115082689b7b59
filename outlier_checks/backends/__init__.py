"""A small adapter for each kind of table: columns out, edits in."""
