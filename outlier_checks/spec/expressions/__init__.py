"""The language of `derived` and `where`. Only `evaluate` and what it imports need pandas."""
