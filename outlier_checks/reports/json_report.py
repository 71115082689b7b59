"""The JSON report."""

from __future__ import annotations

import json
from typing import Any

from outlier_checks.reports.digest import Digest

VERSION = 1
WORST = 1000
_ONLY_FOR_PEOPLE = {"place", "text"}


def render(digests: list[Digest]) -> str:
    files = list(map(_file, digests))
    report = {"version": VERSION, "passed": all(d.passed for d in digests), "files": files}
    return json.dumps(report, indent=1, allow_nan=False, default=_fields) + "\n"


def _file(digest: Digest) -> dict[str, Any]:
    """A failed batch is in `gate` too, where a program that knows no `batch` looks for causes."""
    gate = digest.gate
    if digest.batch is not None and digest.batch.status == "failed":
        gate = [*digest.batch.reasons, *gate]
    return vars(digest) | {"gate": gate}


def _fields(part: object) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if name not in _ONLY_FOR_PEOPLE}
