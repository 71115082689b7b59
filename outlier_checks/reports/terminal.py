"""The summary that the command prints. Users' text never starts a line, where CI reads commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from click import style

from outlier_checks.errors import count_of
from outlier_checks.reports.digest import (
    FAILURES,
    Digest,
    RuleDigest,
    by_urgency,
    describe_coverage,
    files_passed,
    first_few,
)
from outlier_checks.text import printable

Verbosity = Literal["quiet", "verbose"] | None
WORST = 20
_ROWS, _ROWS_AMONG_FILES = 5, 3
_RULES_IN_FULL = 10
_FILES_IN_FULL = 5
_FOLDED_FROM = 3
_INDENT = " " * 11
_COLOURS = {
    "passed": "green",
    "failed": "red",
    "error": "red",
    "warned": "yellow",
    "skipped": "cyan",
}


def render(digests: list[Digest], verbosity: Verbosity = None) -> str:
    """What failed comes first, and the last line is the verdict of the whole run."""
    if len(digests) == 1:
        lines, verdict = list(_body(digests[0], verbosity, _ROWS)), _verdict(digests[0])
    else:
        lines, verdict = list(_files(by_urgency(digests), verbosity)), files_passed(digests)
    coverage = describe_coverage(digests)
    if coverage and verbosity != "quiet":
        lines.append(_line("note", coverage))
    return "\n".join([*lines, verdict])


def _files(digests: list[Digest], verbosity: Verbosity) -> Iterator[str]:
    if verbosity is not None:
        for digest in digests:
            if verbosity == "verbose" or digest.status != "passed":
                yield _verdict(digest)
                yield from _body(digest, verbosity, _ROWS)
        return
    notable = [digest for digest in digests if not digest.is_quiet]
    for digest in notable[:_FILES_IN_FULL]:
        yield _verdict(digest)
        yield from _body(digest, verbosity, _ROWS_AMONG_FILES)
    for digest in notable[_FILES_IN_FULL:]:
        yield _verdict(digest)
        yield from _headings(digest, *FAILURES, "warned", "note")
    quiet = digests[len(notable) :]
    if len(quiet) <= _FILES_IN_FULL:
        yield from map(_verdict, quiet)
    else:
        rows = count_of(sum(digest.rows for digest in quiet), "row")
        unjudged = sum(bool(digest.messages("skipped")) for digest in quiet)
        batches = f", {unjudged:,} batches not judged" * (unjudged > 0)
        yield f"{_status('passed')} {len(quiet):,} files with nothing flagged: {rows}{batches}"
    if (folded := len(notable) - _FILES_IN_FULL) > 0:
        yield f"Add --verbose for the findings of {count_of(folded, 'more file')}."


def _verdict(digest: Digest) -> str:
    return f"{_status(digest.status)} {printable(digest.source)}: {digest.headline}"


def _status(status: str) -> str:
    return style(status.upper(), fg=_COLOURS[status], bold=True)


def _body(digest: Digest, verbosity: Verbosity, rows: int) -> Iterator[str]:
    if verbosity == "quiet":
        yield from _headings(digest, *FAILURES)
        return
    yield from _remarks(digest, *FAILURES, "warned")
    if verbosity == "verbose":
        for rule in (*digest.notable, *digest.quiet):
            accepted = [f"accepted: {finding}" for finding in rule.accepted_findings[:WORST]]
            yield from _rule(rule, [*rule.listing(WORST), *rule.details, *accepted])
    else:
        yield from _folded_rules(digest, rows)
    yield from _remarks(digest, "skipped", "passed", "note")


def _folded_rules(digest: Digest, rows: int) -> Iterator[str]:
    skipped = [rule for rule in digest.rules if rule.status == "skipped"]
    folds_skipped = len(skipped) >= _FOLDED_FROM
    lines, shown = _alike(
        [rule for rule in digest.notable if not (folds_skipped and rule.status == "skipped")]
    )
    yield from lines
    for rule in shown[:_RULES_IN_FULL]:
        yield from _rule(rule, [*rule.listing(rows), *rule.details])
    for rule in shown[_RULES_IN_FULL:]:
        yield from _rule(rule, [*map(str, rule.findings[:1]), *rule.details])
    if folds_skipped:
        names = first_few([rule.name for rule in skipped], len(skipped))
        yield _line("skipped", f"{len(skipped):,} rules judged no row: {names}")
    if len(digest.quiet) >= _FOLDED_FROM:
        yield _line("passed", digest.quiet_summary)
    else:
        for rule in digest.quiet:
            yield from _rule(rule, rule.details)


def _headings(digest: Digest, *statuses: str) -> Iterator[str]:
    """A line for each remark and rule of these statuses, and no rows."""
    yield from _remarks(digest, *statuses)
    lines, shown = _alike([rule for rule in digest.notable if rule.status in statuses], bare=True)
    yield from lines
    for rule in shown:
        yield from _rule(rule, [])


def _alike(rules: list[RuleDigest], *, bare: bool = False) -> tuple[list[str], list[RuleDigest]]:
    """Lines for the rules that fail for one cause, such as an empty table; and the other rules."""
    causes: dict[tuple[str, ...], list[str]] = {}
    for rule in rules:
        if rule.status in FAILURES and not rule.flagged:
            causes.setdefault((rule.status, rule.message, *rule.details), []).append(rule.name)
    lines, folded = [], set()
    for (status, message, *details), names in causes.items():
        if len(names) >= _FOLDED_FROM:
            lines.append(
                _line(status, f"{len(names)} rules {message}: {first_few(names, len(names))}")
            )
            lines += [_INDENT + printable(detail) for detail in details if not bare]
            folded.update(names)
    return lines, [rule for rule in rules if rule.name not in folded]


def _remarks(digest: Digest, *statuses: str) -> list[str]:
    return [_line(r.status, r.text) for r in digest.remarks if r.status in statuses]


def _rule(rule: RuleDigest, details: list[str]) -> Iterator[str]:
    fences = rule.fences and f"; keeps {rule.fences}"
    yield _line(rule.status, f"{rule.name} [{rule.action}] {rule.message}{fences}")
    yield from (_INDENT + printable(detail) for detail in details)


def _line(status: str, text: str) -> str:
    return f"  {style(status.ljust(8), fg=_COLOURS.get(status))} {printable(text)}"
