"""Rosner's test, and its stepwise removal of extreme values."""
