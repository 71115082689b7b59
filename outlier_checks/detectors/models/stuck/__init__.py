"""Frozen readings: the method, and the runs of equal values that it measures."""
