"""Write outputs together or not at all, and replace only what outlier-checks wrote."""

from outlier_checks.atomic.overwrite import check_output
from outlier_checks.atomic.transaction import Outputs

__all__ = ["Outputs", "check_output"]
