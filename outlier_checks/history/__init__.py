"""Judge a batch as a whole, against the metrics of the batches before it."""
