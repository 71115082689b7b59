"""The method `conditional`: each cell against what the rest of its row leads one to expect."""
