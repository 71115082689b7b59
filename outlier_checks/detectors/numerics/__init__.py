"""The numerical machinery that several methods share."""
