"""A rule as a real Pandera check."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandera.api.base.checks import CheckResult
from pandera.api.checks import Check
from pandera.errors import SchemaError, SchemaWarning

from outlier_checks.baseline.baseline import Baseline
from outlier_checks.detectors.core.detector import Detector
from outlier_checks.engine.gate import decide
from outlier_checks.errors import BaselineError, DataError, SpecError
from outlier_checks.judging.findings import as_table, cells
from outlier_checks.judging.source import ColumnSource
from outlier_checks.judging.verdict import judge
from outlier_checks.spec.mistakes import Mistakes
from outlier_checks.spec.rule import Rule
from outlier_checks.spec.rule_parser import parse_rule


class OutlierCheck(Check):
    """In an `OutlierSchema` the schema runs the rule. In a plain one the check runs it alone.

    A plain schema applies no actions, so there every rule reports: it never passes outliers
    that it was asked to remove.
    """

    def __init__(self, rule: Rule, baseline: Baseline | None = None) -> None:
        super().__init__(
            _inliers, name=rule.title, ignore_na=False, raise_warning=rule.severity == "warn"
        )
        self.rule = rule
        self.baseline = baseline

    @classmethod
    def get_backend(cls, check_obj: Any) -> Any:
        return Check.get_backend(check_obj)

    @property
    def registry_name(self) -> NoReturn:
        """Pandera asks for this only to write a schema out, and would leave the rule behind."""
        raise SpecError(
            f"Pandera cannot write the rule {self.rule.title}; use to_yaml or to_json of an "
            "oc.OutlierSchema, and give a name to any index that has a rule"
        )

    def __call__(self, check_obj: Any, column: str | None = None) -> CheckResult:
        try:
            return _inliers(check_obj, column, self)
        except (DataError, BaselineError) as error:
            raise SchemaError(None, check_obj, str(error), failure_cases=str(error)) from error


def check(method: str | Detector[Any], **options: Any) -> OutlierCheck:
    """A rule as a Pandera check.

    Args:
        method: A method's name, or a detector such as `Iqr(threshold=3)`.
        options: Any that a rule takes in YAML.

    >>> import pandas as pd, pandera.pandas as pa, outlier_checks as oc
    >>> schema = oc.OutlierSchema({"x": pa.Column(int, oc.check("iqr", action="clip"))})
    >>> schema.validate(pd.DataFrame({"x": [1, 2, 3, 4, 99]})).x.tolist()
    [1, 2, 3, 4, 7]
    """
    mistakes = Mistakes("")
    rule = parse_rule({"method": method, **options}, (), mistakes)
    mistakes.raise_if_any()
    assert rule is not None
    return OutlierCheck(rule)


def _inliers(checked: Any, column: Hashable, check: OutlierCheck) -> CheckResult:
    frame = checked
    if isinstance(checked, pd.Series):
        frame = checked.to_frame(column := "value" if checked.name is None else checked.name)
    if not isinstance(frame, pd.DataFrame):
        raise DataError("this check takes a pandas table; for another, use oc.OutlierSchema")
    source = ColumnSource(frame)
    flagged = np.zeros(len(frame), bool)
    failures = []
    baseline = check.baseline
    for bound in check.rule.bound([] if column is None else [column]):
        rule = bound.with_derived({})
        verdict = judge(rule, source, baseline.fit_for(rule) if baseline else None)
        flagged |= verdict.flagged
        reporting = rule.model_copy(update={"action": "report"})
        outcome = decide(
            reporting,
            verdict.tally,
            len(frame),
            None,
            baseline.get_reference_shares(rule) if baseline else None,
        )
        if outcome.status in ("failed", "warned"):
            if verdict.tally.flagged > (outcome.allowed or 0):
                rows = np.flatnonzero(verdict.flagged)
                failures.append(failure_cases(as_table(cells(verdict, rows, rows))))
            elif check.raise_warning:
                warnings.warn(f"{rule.title} {outcome.message}", SchemaWarning, stacklevel=2)
            else:
                raise DataError(f"{rule.title} {outcome.message}")
    cases = pd.concat(failures, ignore_index=True) if failures else None
    return CheckResult(pd.Series(~flagged, frame.index), not failures, checked, cases)


def failure_cases(found: pd.DataFrame) -> pd.DataFrame:
    """Findings in the shape that Pandera's errors hold: one case for each outlier."""
    return found[["column", "index", "value"]].rename(columns={"value": "failure_case"})
