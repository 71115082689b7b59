"""GitHub annotations, which point at the file and line in a pull request."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from outlier_checks.reports.digest import Digest, by_urgency
from outlier_checks.text import printable

_WORST = 5
_SHOWN = 10
"""GitHub shows so many annotations of each level for a step, and drops the rest."""
_LEVELS = {"error": "error", "failed": "error", "warned": "warning"}


class Annotation(NamedTuple):
    status: str
    file: str | None
    line: int | None
    title: str
    message: str

    @property
    def level(self) -> str:
        return _LEVELS.get(self.status, "notice")

    def __str__(self) -> str:
        properties = {"file": self.file, "line": self.line, "title": self.title}
        spelled = ",".join(
            f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in properties.items()
            if value is not None
        )
        return f"::{self.level} {spelled}::{_escaped(self.message)}"


def render(digests: list[Digest]) -> str:
    """Summaries come first, and the findings fill the places that are left."""
    digests = by_urgency(digests)
    summaries = _in_turns([summary for digest in digests for summary in _summaries(digest)])
    findings = _in_turns([finding for digest in digests for finding in _findings(digest)])
    shown: list[Annotation] = []
    for level in ("error", "warning", "notice"):
        own = [summary for summary in summaries if summary.level == level]
        if len(own) > _SHOWN:
            left = own[_SHOWN - 1 :]
            message = f"{len(left):,} more {level}s; the log of this step has them all"
            own[_SHOWN - 1 :] = [Annotation(left[0].status, None, None, "outlier-checks", message)]
        shown += [*own, *(finding for finding in findings if finding.level == level)][:_SHOWN]
    return "\n".join(map(str, shown))


def _summaries(digest: Digest) -> Iterator[Annotation]:
    for remark in digest.remarks:
        if remark.status != "passed":
            yield Annotation(remark.status, digest.source, remark.line, remark.title, remark.text)
    for rule in digest.notable:
        # Why a rule could not run is among the remarks.
        if rule.status in ("failed", "warned", "skipped") or rule.accepted:
            message = ". ".join([rule.message, *rule.details])
            yield Annotation(rule.status, digest.source, None, rule.name, message)


def _findings(digest: Digest) -> Iterator[Annotation]:
    for rule in digest.notable:
        for finding in rule.findings[:_WORST]:
            is_placed = finding.line is not None and not digest.key
            message = finding.text if is_placed else str(finding)
            yield Annotation(rule.status, digest.source, finding.line, rule.name, message)


def _in_turns(annotations: list[Annotation]) -> list[Annotation]:
    """Each rule is heard once before any is heard twice, and within a rule so is each file."""
    by_file = _taking_turns(annotations, [(a.level, a.title, a.file) for a in annotations])
    return _taking_turns(by_file, [(a.level, a.title) for a in by_file])


def _taking_turns(annotations: list[Annotation], kinds: list[object]) -> list[Annotation]:
    seen, turns = Counter[object](), []
    for kind in kinds:
        seen[kind] += 1
        turns.append(seen[kind])
    return [annotations[at] for at in sorted(range(len(turns)), key=turns.__getitem__)]


def _escaped(text: object) -> str:
    return printable(text).replace("%", "%25")
