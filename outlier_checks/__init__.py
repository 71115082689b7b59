"""Outlier rules for Pandera: declare them in YAML, then report, drop or repair."""

from __future__ import annotations

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outlier_checks import detectors as detectors
    from outlier_checks.backends.database.table import table as table
    from outlier_checks.baseline.baseline import Baseline as Baseline
    from outlier_checks.engine.result import Result as Result
    from outlier_checks.errors import BaselineError as BaselineError
    from outlier_checks.errors import DatabaseError as DatabaseError
    from outlier_checks.errors import DataError as DataError
    from outlier_checks.errors import FileError as FileError
    from outlier_checks.errors import OutlierChecksError as OutlierChecksError
    from outlier_checks.errors import RunFailedError as RunFailedError
    from outlier_checks.errors import SpecError as SpecError
    from outlier_checks.history.history import History as History
    from outlier_checks.reports.writing import write_report as write_report
    from outlier_checks.schema.check import check as check
    from outlier_checks.schema.model import DataFrameModel as DataFrameModel
    from outlier_checks.schema.model import Field as Field
    from outlier_checks.schema.schema import OutlierSchema as OutlierSchema
    from outlier_checks.schema.schema import load_schema as load_schema
    from outlier_checks.suggesting.suggest import suggest as suggest

# Imported on first use, so that the command's --help does not wait for pandas.
_HOMES = {
    "Baseline": "baseline.baseline",
    "BaselineError": "errors",
    "DataError": "errors",
    "DatabaseError": "errors",
    "FileError": "errors",
    "table": "backends.database.table",
    "DataFrameModel": "schema.model",
    "Field": "schema.model",
    "History": "history.history",
    "OutlierChecksError": "errors",
    "OutlierSchema": "schema.schema",
    "Result": "engine.result",
    "RunFailedError": "errors",
    "SpecError": "errors",
    "check": "schema.check",
    "load_schema": "schema.schema",
    "suggest": "suggesting.suggest",
    "write_report": "reports.writing",
}
__all__ = [*_HOMES, "detectors"]


def __getattr__(name: str) -> Any:
    if name == "detectors":
        return import_module(f"{__name__}.detectors")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Importing pandas and Pandera makes no garbage, but sets off many full collections.
    collecting = gc.isenabled()
    gc.disable()
    try:
        globals()[name] = found = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()
    return found


def __dir__() -> list[str]:
    return __all__
