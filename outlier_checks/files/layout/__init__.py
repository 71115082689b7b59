"""Which lines of a sheet or a delimited file are the table."""
