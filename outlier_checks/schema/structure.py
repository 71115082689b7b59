"""Pandera's own checks, on its pandas backend, with `drop_invalid_rows` applied by position."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandera.api.pandas.container import DataFrameSchema
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrorReason as Reason

from outlier_checks.engine.backend import Columns, Rejection
from outlier_checks.engine.checked import Checked, OutputCheck, Spanning
from outlier_checks.schema.components import altered, levels_of, unique_keys, with_levels
from outlier_checks.schema.faults import Call, Fault, cannot_check, find_faults
from outlier_checks.schema.matching import with_time_limit
from outlier_checks.schema.output_checks import build_output_check
from outlier_checks.schema.pandera_problems import check_of, column_of, describe, fault_of
from outlier_checks.schema.parsing import after_parsers, parses_table, run_parsers
from outlier_checks.schema.spanning import split_spanning
from outlier_checks.spec.pandera_checks import BUILT_IN
from outlier_checks.spec.patterns import covered_by

# Checks that could not run on uncoerced values get their turn in the second round.
_ROUNDS = 3
_DROPS = "drops invalid rows"
_WHOLE_TABLE = "checks dtype strict ordered unique_column_names add_missing_columns".split()


@dataclass(frozen=True)
class PanderaStructure:
    schema: DataFrameSchema
    """A private copy without the rules: Pandera changes a schema while it validates."""
    call: Call | None = None
    only: tuple[Reason, ...] = ()
    """If any, the only kinds of error that count."""

    @property
    def _parts(self) -> list[Any]:
        return [self.schema, *self.schema.columns.values(), *levels_of(self.schema)]

    @property
    def alters(self) -> bool:
        schema = self.schema
        defaults = any(column.default is not None for column in schema.columns.values())
        converts = any(p.coerce or p.parsers or p.drop_invalid_rows for p in self._parts)
        reshapes = schema.add_missing_columns or schema.strict == "filter" or parses_table(schema)
        return defaults or converts or reshapes

    @property
    def reads_everything(self) -> bool:
        schema = self.schema
        checks = (check for column in schema.columns.values() for check in column.checks)
        grouped = any(check.groupby is not None for check in checks)
        return grouped or parses_table(schema) or any(getattr(schema, k) for k in _WHOLE_TABLE)

    @property
    def checks_table(self) -> bool:
        schema = self.schema
        has_required_column = any(column.required for column in schema.columns.values())
        checks_names = has_required_column or schema.strict is True or schema.unique_column_names
        return checks_names or bool(schema.checks) or schema.index is not None

    def get_checked_columns(self, names: Sequence[Hashable]) -> set[Hashable]:
        schema, present = self.schema, dict.fromkeys(names)
        # A built-in check on the table tests every cell. What a custom one reads is unknown.
        if schema.dtype or any(check.name in BUILT_IN for check in schema.checks):
            return set(names)
        checked = {name for key in unique_keys(schema) for name in key if name in present}
        for key, column in schema.columns.items():
            if column.dtype or column.checks or column.unique or not column.nullable:
                checked.update(covered_by(key, column.regex, present))
        return checked

    def get_output_check(self, changed_columns: Collection[Hashable]) -> OutputCheck | None:
        return build_output_check(self.schema, changed_columns)

    def reads(self, names: Sequence[Hashable]) -> Columns:
        if self.reads_everything:
            return None
        present, columns = dict.fromkeys(names), self.schema.columns.items()
        listed = {name for key, c in columns for name in covered_by(key, c.regex, present)}
        return listed.union(*unique_keys(self.schema))

    def split(self, names: Sequence[Hashable]) -> tuple[PanderaStructure, list[Spanning]]:
        local, spanning = split_spanning(self.schema, names)
        return replace(self, schema=local), [
            Spanning(columns, select, by_value, PanderaStructure(schema, only=only))
            for columns, select, by_value, schema, only in spanning
        ]

    def check(
        self, frame: pd.DataFrame, names: Sequence[Hashable], rejected: Sequence[Rejection] = ()
    ) -> Checked:
        checked = Checked(frame, frame)
        _reject(checked, rejected)
        # Pandera's environment variables can switch checks off, which only `validate` obeys.
        with nullcontext() if self.call else config_context(True, ValidationDepth.SCHEMA_AND_DATA):
            try:
                run_parsers(self.schema, checked)
            except Exception as cause:  # a parser is the user's own code
                faults = [Fault(cannot_check(self.schema, cause))]
            else:
                faults = self._check_and_drop(checked)
        for key, column in self.schema.columns.items():
            if column.default is not None or column.parsers:
                covered = covered_by(key, column.regex, checked.given.columns)
                checked.defaulted = [*checked.defaulted, *covered * (column.default is not None)]
                checked.parsed = [*checked.parsed, *covered * bool(column.parsers)]
        checked.errors = [fault.error for fault in faults]
        for error, rows in _without_repeats(faults):
            checked.problems.append(describe(error, checked.in_given(rows).tolist(), names))
        return checked

    def _check_and_drop(self, checked: Checked) -> list[Fault]:
        schema, call = self._reporting(checked.frame.index), self.call or Call(True, {})
        if any(part.drop_invalid_rows for part in self._parts):
            call = call._replace(lazy=True)
        for round_number in range(_ROUNDS + 1):
            validated, faults = find_faults(schema, checked.frame, call)
            faults = [f for f in faults if not self.only or f.error.reason_code in self.only]
            dropped = [fault for fault in faults if len(fault.rows) and self._drops(fault.error)]
            if not dropped or round_number == _ROUNDS:
                break
            invalid = [Rejection(rows, check_of(error), fault_of(error)) for error, rows in dropped]
            coerced = all(f.error.reason_code is not Reason.DATATYPE_COERCION for f in faults)
            if coerced and len(dropped) == len(faults):
                # Every check has run. As in Pandera, none runs again on the rows that are left.
                checked.frame = validated
                _reject(checked, invalid)
                return []
            _reject(checked, invalid)
        checked.frame = validated
        return faults

    def _reporting(self, labels: pd.Index) -> DataFrameSchema:
        """The schema with nothing that would drop rows by label, or run the parsers again."""
        schema = self.schema
        return altered(
            schema,
            columns={n: _reporting(after_parsers(c, labels)) for n, c in schema.columns.items()},
            index=with_levels(schema.index, list(map(_reporting, levels_of(schema)))),
            drop_invalid_rows=False,
            parsers=[],
        )

    def _drops(self, error: Any) -> bool:
        marked = _DROPS in (getattr(error.schema, "metadata", None) or ())
        drops = self.schema.drop_invalid_rows or marked
        return drops and error.reason_code is not Reason.WRONG_DATATYPE


def _reporting(component: Any) -> Any:
    twin = with_time_limit(component)
    if twin.drop_invalid_rows:
        twin.drop_invalid_rows, twin.metadata = False, {**(twin.metadata or {}), _DROPS: True}
    return twin


def _reject(checked: Checked, rejections: Sequence[Rejection]) -> None:
    """Their rows count within the frame as it now is."""
    kept = np.ones(len(checked.frame), bool)
    for rejection in rejections:
        if len(rejection.rows):
            kept[rejection.rows] = False
            checked.rejections.append(rejection._replace(rows=checked.in_given(rejection.rows)))
    if not kept.all():
        rows = np.flatnonzero(kept)
        checked.frame, checked.positions = checked.frame.take(rows), checked.in_given(rows)


def _without_repeats(faults: list[Fault]) -> list[Fault]:
    """Checks still run after a failed coercion, and then only repeat that it failed."""
    uncoerced = [column_of(e) for e, _ in faults if e.reason_code is Reason.DATATYPE_COERCION]
    repeats = (Reason.WRONG_DATATYPE, Reason.CHECK_ERROR)
    return [
        fault
        for fault in faults
        if fault.error.reason_code not in repeats or column_of(fault.error) not in uncoerced
    ]
