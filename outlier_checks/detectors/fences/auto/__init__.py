"""The auto method, and the tails that it fits to each end of a column."""
