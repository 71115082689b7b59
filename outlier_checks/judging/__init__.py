"""One rule on one table in memory: its inputs, its fit, its verdict and its findings."""
