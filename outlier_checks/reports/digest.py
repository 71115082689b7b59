"""A result as plain data, with the wording that all reports share."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from outlier_checks.engine.gate import share_of
from outlier_checks.errors import count_of
from outlier_checks.judging.display import short_number
from outlier_checks.judging.tally import MISSING

FAILURES = ("error", "failed")
_BY_URGENCY = (*FAILURES, "warned", "skipped", "passed", "note")
_LISTED = 5
_MAX_LISTED_COLUMNS = 20
_MAX_NAME_LENGTH = 60
NOT_EVALUATED = "no rule evaluated any row"
_SPLIT_SECOND = re.compile(r"(?<=\d\d:\d\d:\d\d)(?<!00:00:0\d)\.\d+")
"""Of a moment, or of a duration of ten seconds or more."""


def readable(value: Any) -> str:
    """A fence or an expected value, in few digits."""
    if isinstance(value, float):
        return short_number(value)
    return "" if value is None else _SPLIT_SECOND.sub("", str(value))


def first_few(items: list[str], total: int) -> str:
    more = f" and {total - len(items[:_LISTED]):,} more" * (total > len(items[:_LISTED]))
    return ", ".join(items[:_LISTED]) + more


class Remark(NamedTuple):
    """A statement about a table that comes from no single rule."""

    status: str
    title: str
    text: str
    line: int | None = None


@dataclass(frozen=True)
class Finding:
    row: int
    line: int | None
    value: Any
    score: float | str | None
    lower: Any
    upper: Any
    group: str | None
    reason: str
    key: Any
    column: Any
    expected: Any
    place: str
    """As in "line 7 (airport=JFK)"."""
    text: str
    """The reason, with the expected value if there is one."""

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


@dataclass(frozen=True)
class Error:
    check: str
    column: str | None
    message: str
    rows: list[int]
    lines: list[int]

    @property
    def text(self) -> str:
        """The message, with the first places where it does not name them itself."""
        word, places = ("line", self.lines) if self.lines else ("row", self.rows)
        if not places or self.check == "file":
            return self.message
        word += "s" * (len(places) > 1)
        more = ", ..." * (len(places) > _LISTED)
        return f"{self.message} ({word} {', '.join(map(str, places[:_LISTED]))}{more})"


@dataclass(frozen=True)
class RuleDigest:
    name: str
    method: str
    columns: list[Any]
    action: str
    severity: str
    status: str
    message: str
    advice: str | None
    flagged: int
    allowed: int | None
    unjudged: int
    unjudged_because: dict[str, int]
    lower: Any
    upper: Any
    findings: list[Finding]
    """The worst first. None are listed when the data has `moved`."""
    in_scope: int
    out_of_scope: int
    accepted: int
    accepted_findings: list[Finding]
    moved: bool

    @property
    def is_quiet(self) -> bool:
        """Whether it passed, found nothing, and judged every value that there was."""
        found = self.flagged or self.accepted or self.advice
        return self.status == "passed" and not found and self.unjudged_because.keys() <= {MISSING}

    @property
    def urgency(self) -> tuple[int, bool, bool]:
        """The most urgent sorts first."""
        return _BY_URGENCY.index(self.status), not self.flagged, self.is_quiet

    @property
    def share(self) -> str:
        return share_of(self.flagged, self.in_scope)

    @property
    def fences(self) -> str:
        lower, upper = readable(self.lower), readable(self.upper)
        if lower and upper:
            return f"{lower} to {upper}"
        if lower:
            return f"at least {lower}"
        return upper and f"at most {upper}"

    @property
    def details(self) -> list[str]:
        """What became of the rows that are not among the flagged, and any advice."""
        found = [
            f"{count_of(rows, 'row')} unjudged: {why}"
            for why, rows in self.unjudged_because.items()
        ]
        if self.out_of_scope:
            found.append(f"{count_of(self.out_of_scope, 'row')} out of scope")
        if self.accepted:
            places = first_few([f.place for f in self.accepted_findings], self.accepted)
            found.append(f"{count_of(self.accepted, 'finding')} accepted: {places}")
        return [*found, *filter(None, [self.advice])]

    def listing(self, limit: int) -> list[str]:
        """The worst findings, and how many more there are."""
        limit += self.flagged == limit + 1  # The last one takes no more room than "and 1 more".
        listed = list(map(str, self.findings[:limit]))
        if 0 < len(listed) < self.flagged:
            listed.append(f"and {self.flagged - len(listed):,} more")
        return listed


@dataclass(frozen=True)
class BatchDigest:
    name: str | None
    """None without a history."""
    status: str
    message: str
    reasons: list[str]
    metrics: list[dict[str, Any]]

    @property
    def remarks(self) -> list[Remark]:
        title = f"batch {self.name or ''}".strip()
        texts = self.reasons or [self.message]
        return [Remark(self.status, title, f"{title}: {text}") for text in texts]


@dataclass(frozen=True)
class Digest:
    source: str
    schema: str | None
    passed: bool
    rows: int
    flagged: int
    dropped: int
    changed_cells: int
    errors: list[Error]
    gate: list[str]
    """Each limit on the rules together that the run exceeds."""
    notes: list[str]
    rules: list[RuleDigest]
    cleaned: bool
    """Whether the actions were applied and a cleaned table written."""
    key: list[Any]
    batch: BatchDigest | None
    status: str
    uncovered_columns: list[Any]

    @property
    def coverage(self) -> str:
        return describe_coverage([self])

    @property
    def notable(self) -> list[RuleDigest]:
        """The rules that have something to say, the most urgent first."""
        return sorted((r for r in self.rules if not r.is_quiet), key=lambda rule: rule.urgency)

    @property
    def quiet(self) -> list[RuleDigest]:
        return [rule for rule in self.rules if rule.is_quiet]

    @property
    def is_quiet(self) -> bool:
        """Whether its headline says all that there is to say."""
        return self.status == "passed" and not (self.notable or self.gist or self.notes)

    @property
    def quiet_summary(self) -> str:
        """The `quiet` rules in one sentence."""
        quiet = self.quiet
        text = f"{count_of(len(quiet), 'rule')} flagged nothing"
        if missing := [rule.unjudged for rule in quiet if rule.unjudged]:
            text += f"; {len(missing):,} of them left missing values unjudged"
            text += f" (up to {count_of(max(missing), 'row')})"
        if scoped := sum(rule.out_of_scope > 0 for rule in quiet):
            text += f"; {scoped:,} had rows out of scope"
        return text

    @property
    def remarks(self) -> list[Remark]:
        """The most urgent first."""
        found = [Remark("error", e.check, e.text, next(iter(e.lines), None)) for e in self.errors]
        if self.batch is not None:
            found += self.batch.remarks
        found += [Remark("failed", "all rules together", text) for text in self.gate]
        found += [Remark("note", "note", text) for text in self.notes]
        return sorted(found, key=lambda remark: _BY_URGENCY.index(remark.status))

    def messages(self, *statuses: str) -> list[str]:
        """What the rules and the remarks of these statuses say."""
        rules = [f"{rule.name} {rule.message}" for rule in self.notable if rule.status in statuses]
        return [*(remark.text for remark in self.remarks if remark.status in statuses), *rules]

    @property
    def gist(self) -> str:
        """For an index of files: the first cause of failure, or else the first warning."""
        first, *rest = self.messages(*FAILURES) or self.messages("warned") or [""]
        if not first and self.status == "skipped":
            return NOT_EVALUATED
        return first + f" (and {len(rest):,} more)" * bool(rest)

    @property
    def headline(self) -> str:
        parts = [count_of(self.rows, "row"), f"{self.flagged:,} flagged"]
        if accepted := sum(rule.accepted for rule in self.rules):
            parts.append(f"{count_of(accepted, 'finding')} accepted")
        dropped, changed = ("dropped", "changed") if self.cleaned else ("to drop", "to change")
        if self.passed and self.dropped:
            parts.append(f"{self.dropped:,} {dropped}")
        if self.passed and self.changed_cells:
            parts.append(f"{count_of(self.changed_cells, 'cell')} {changed}")
        if self.errors:
            parts.append(count_of(len(self.errors), "error"))
        if warnings := self.messages("warned"):
            parts.append(count_of(len(warnings), "warning"))
        if skipped := sum(rule.status == "skipped" for rule in self.rules):
            parts.append(f"{count_of(skipped, 'rule')} skipped")
        if self.batch is not None and self.batch.status == "skipped":
            parts.append("batch not judged")
        if self.status == "skipped":
            parts.append(NOT_EVALUATED)
        return ", ".join(parts)


def by_urgency(digests: list[Digest]) -> list[Digest]:
    """Files that failed, were skipped, have warnings or have findings, and then the quiet."""
    return sorted(digests, key=lambda d: (_BY_URGENCY.index(d.status), not d.gist, d.is_quiet))


def files_passed(digests: list[Digest]) -> str:
    statuses = [digest.status for digest in digests]
    text = f"{statuses.count('passed'):,} of {len(digests):,} files passed"
    if skipped_count := statuses.count("skipped"):
        text += f", {skipped_count:,} SKIPPED"
    return text


def describe_coverage(digests: list[Digest]) -> str:
    """Name the columns that are uncovered in any of `digests`. Return "" if there are none."""
    names = list(dict.fromkeys(str(name) for d in digests for name in d.uncovered_columns))
    if not names:
        return ""
    listed = []
    for name in names[:_MAX_LISTED_COLUMNS]:
        listed.append(name if len(name) <= _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}...")
    text = f"no rule or check covered {count_of(len(names), 'column')}"
    if len(digests) > 1:
        text += " in at least one file"
    text += f": {', '.join(listed)}"
    if len(names) > len(listed):
        text += f" and {len(names) - len(listed):,} more"
    return text
