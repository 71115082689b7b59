"""The one pipeline: check structure, fit, judge, gate and apply, over a table's partitions."""
