"""Read tables as people save them, and write them back with only the asked-for changes."""

from outlier_checks.files.read import read_table
from outlier_checks.files.table import Selection, Table

__all__ = ["Selection", "Table", "read_table"]
