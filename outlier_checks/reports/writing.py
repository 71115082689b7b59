"""A report's extension picks its format."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple, Protocol

from outlier_checks.atomic import Outputs, check_output
from outlier_checks.atomic.kinds import FileKind
from outlier_checks.engine.result import Result
from outlier_checks.errors import FileError
from outlier_checks.reports import findings, json_report, junit, markdown, terminal
from outlier_checks.reports.digest import Digest
from outlier_checks.reports.digesting import digest_of
from outlier_checks.reports.html import HtmlReport
from outlier_checks.schema.accepted import Accepted
from outlier_checks.storage import Location


class Report(Protocol):
    """Keeps what it needs of each table's result, so that no table has to be kept."""

    worst: int
    """The most findings of a rule that it reads from a digest."""

    def add(self, digest: Digest, result: Result) -> None: ...

    def write(self, outputs: Outputs, path: Location) -> None: ...


class TextReport:
    """One that the digests alone make."""

    def __init__(self, render: Callable[[list[Digest]], str], worst: int) -> None:
        self.worst, self._render = worst, render
        self._digests: list[Digest] = []

    def add(self, digest: Digest, result: Result) -> None:
        self._digests.append(digest)

    def write(self, outputs: Outputs, path: Location) -> None:
        outputs.write_text(path, self._render(self._digests))


class FindingsReport:
    worst = 0

    def __init__(self) -> None:
        self._file = findings.FindingsFile()

    def add(self, digest: Digest, result: Result) -> None:
        self._file.add(result, digest.source)

    def write(self, outputs: Outputs, path: Location) -> None:
        with outputs.open(path) as stream:
            self._file.write(stream, _extension(path))


class _Format(NamedTuple):
    kind: FileKind
    create_report: Callable[[], Report]


_FORMATS = {
    ".json": _Format(
        FileKind.JSON_REPORT, lambda: TextReport(json_report.render, json_report.WORST)
    ),
    ".xml": _Format(FileKind.JUNIT_REPORT, lambda: TextReport(junit.render, junit.WORST)),
    ".md": _Format(FileKind.MARKDOWN_REPORT, lambda: TextReport(markdown.render, markdown.WORST)),
    ".html": _Format(FileKind.HTML_REPORT, HtmlReport),
    **dict.fromkeys(findings.EXTENSIONS, _Format(FileKind.FINDINGS, FindingsReport)),
}


class Reports:
    """All the reports of one run. Files of the same format share the work."""

    def __init__(self, paths: Sequence[Location]) -> None:
        self._paths = {path: _format_of(path) for path in paths}
        self._reports: dict[_Format, Report] = {}
        for path, report_format in self._paths.items():
            # `Outputs` would refuse it too, but only after the tables have been evaluated.
            check_output(path, (), report_format.kind)
            if report_format not in self._reports:
                self._reports[report_format] = report_format.create_report()

    def add(self, result: Result, *, cleaned: bool = False) -> Digest:
        worst = max([terminal.WORST, *(report.worst for report in self._reports.values())])
        digest = digest_of(result, worst=worst, cleaned=cleaned)
        for report in self._reports.values():
            report.add(digest, result)
        return digest

    def write(self, outputs: Outputs) -> None:
        for path, report_format in self._paths.items():
            self._reports[report_format].write(outputs, path)


def _extension(path: Location) -> str:
    return PurePath(path).suffix.lower()


def _format_of(path: Location) -> _Format:
    if _extension(path) not in _FORMATS:
        raise FileError(f"{path}: a report's name should end in one of {', '.join(_FORMATS)}")
    return _FORMATS[_extension(path)]


def write_report(result: Result, path: Location, *, cleaned: bool = False) -> None:
    """Write a report of a run.

    Args:
        result: What `inspect` gave.
        path: Ends in .json, .xml (JUnit), .md or .html; or .csv or .parquet for every finding.
            An existing file must be empty or a report of that format, and not the accepted file.
        cleaned: Whether the actions were applied, so that pictures show before and after.

    >>> import pandas as pd, outlier_checks as oc
    >>> schema = oc.OutlierSchema(checks=oc.check("mad", columns="x"))
    >>> oc.write_report(schema.inspect(pd.DataFrame({"x": [1, 2, 3, 4, 99]})), "findings.csv")
    >>> pd.read_csv("findings.csv")[["row", "value", "expected"]].to_numpy().tolist()
    [[4, 99, 3]]
    """
    reports = Reports([path])
    accepted = result.runs.job.plan.accepted
    inputs = [accepted.location] if isinstance(accepted, Accepted) else []
    with Outputs(inputs) as outputs:
        reports.add(result, cleaned=cleaned and result.passed)
        reports.write(outputs)
