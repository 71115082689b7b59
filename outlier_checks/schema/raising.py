"""A result as Pandera's warnings, exceptions and `inplace`, which `validate` promises."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pandas as pd
from pandera.api.pandas.container import DataFrameSchema
from pandera.errors import SchemaError, SchemaErrors, SchemaWarning
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.engine.gate import Outcome
from outlier_checks.engine.result import Result
from outlier_checks.errors import Problem
from outlier_checks.schema.check import OutlierCheck, failure_cases
from outlier_checks.schema.faults import gave_up
from outlier_checks.schema.pandera_problems import FIXES, subject_of

_EXAMPLES = 5


def enforce(result: Result, schema: Any, table: Any, *, lazy: bool) -> None:
    """Warn for each warn rule past its tolerance, and raise if the run failed."""
    if (batch := result.batch_verdict) is not None and batch.status == "warned":
        warnings.warn("\n".join(batch.reasons), SchemaWarning, stacklevel=3)
    for outcome in result.outcomes:
        if outcome.status == "warned":
            warnings.warn(_message(result, outcome), SchemaWarning, stacklevel=3)
    if result.passed:
        return
    checked = result.runs.only and result.runs.only.checked
    own, described = (checked.errors, checked.problems) if checked else ([], [])
    for error in own:
        if gave_up(error) and error.__cause__:
            raise error.__cause__
    if checked and own and isinstance(table, pd.DataFrame):
        table = checked.frame
    errors = chain(own, _errors(result, schema, described))
    # Pandera picks the layout of its failure cases by the type of the table; ours are pandas'.
    raised = SchemaErrors(schema, list(errors), pd.DataFrame()) if lazy else next(errors)
    raised.data = table
    raise raised


@contextmanager
def raised_by(schema: Any) -> Iterator[None]:
    """Make Pandera's errors speak of `schema`, not of a private copy, and name the key to add."""
    try:
        yield
    except (SchemaError, SchemaErrors) as raised:
        for error in [raised, *getattr(raised, "schema_errors", ())]:
            if type(error.schema) is DataFrameSchema:
                error.schema = schema
            if isinstance(error, SchemaError) and error.reason_code in FIXES:
                raised.add_note(f"{subject_of(error)}: {FIXES[error.reason_code]}")
        raise


def converted_in_place(table: pd.DataFrame, result: Result) -> Any:
    """Give `table` Pandera's conversions. Returns the cleaned table, which may now be `table`."""
    run, clean = result.runs.only, result.clean
    assert run is not None
    frame = run.checked.frame
    if not table.columns.isin(frame.columns).all():
        message = "inplace=True removes no column from your table; use the table that is returned"
        warnings.warn(message, FutureWarning, stacklevel=3)
        return clean
    same_rows = run.checked.positions is None and not run.checked.rebuilt
    if same_rows and frame.columns.is_unique:
        table.index = frame.index
        for name, column in frame.items():
            table[name] = column
    return table if table.equals(clean) else clean


def _errors(result: Result, schema: Any, panderas: list[Problem]) -> Iterator[Any]:
    """For all but the problems that Pandera has its own errors for."""
    for problem in result.errors:
        if problem not in panderas:
            yield _error(schema, problem.message, problem.message, problem.check, problem.column)
    if (batch := result.batch_verdict) is not None and batch.status == "failed":
        yield from (_error(schema, reason, reason, "batch", None) for reason in batch.reasons)
    failed = [outcome for outcome in result.outcomes if outcome.status == "failed"]
    listed = set()
    for outcome in failed:
        rule = outcome.rule
        cases: Any = outcome.message
        if outcome.allowed is not None and outcome.tally.flagged > outcome.allowed:
            cases = failure_cases(result.cells([rule.title]))
            listed.add(rule.title)
        column = rule.columns[0] if len(rule.columns) == 1 else None
        yield _error(schema, _message(result, outcome), cases, OutlierCheck(rule), column)
    for breach in result.breaches:
        # One failure case for each outlier, however many limits it helps to exceed.
        names = [r.title for r in breach.rules if r.title in result.counts.tallies.keys() - listed]
        listed.update(names)
        cases = failure_cases(result.cells(names))
        if len(cases) or not failed:
            yield _error(
                schema, breach.message, cases if len(cases) else breach.message, breach.check, None
            )


def _error(schema: Any, message: str, cases: Any, check: Any, column: Any) -> Any:
    return SchemaError(
        schema.columns.get(column, schema),
        None,
        message,
        failure_cases=cases,
        check=check,
        reason_code=Reason.DATAFRAME_CHECK,
        column_name=column,
    )


def _message(result: Result, outcome: Outcome) -> str:
    worst = result.worst(outcome.rule.title, 0 if outcome.moved else _EXAMPLES)
    examples = [
        f"  row {row}: {why}" for row, why in zip(worst["row"], worst["reason"], strict=True)
    ]
    heading = f"{outcome.rule.title} {outcome.message}. {outcome.advice or ''}".strip()
    return "\n".join([heading, *examples])
