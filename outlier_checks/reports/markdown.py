"""The Markdown report, for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from outlier_checks.reports.digest import (
    Digest,
    RuleDigest,
    by_urgency,
    describe_coverage,
    files_passed,
)
from outlier_checks.text import printable

WORST = 5
MAX_BYTES = 60_000
"""A comment on a pull request holds 65,536 characters, which leaves room for a few of its own."""
_CUT = (
    "\n**The report is cut here, to fit in a comment.** The JSON and HTML reports have the rest.\n"
)
_FILES_LISTED = 100
_RULES_LISTED = 50
_REMARKS_LISTED = 20
_MAX_TEXT = 400


def render(digests: list[Digest]) -> str:
    """The most urgent comes first, so what is cut from the end matters least."""
    kept: list[str] = []
    room = MAX_BYTES - len(_CUT)
    for line in _lines(by_urgency(digests)):
        room -= len(line.encode()) + 1
        if room < 0:
            return "\n".join([*kept, _CUT])
        kept.append(line)
    return "\n".join(kept)


def _lines(digests: list[Digest]) -> Iterator[str]:
    if len(digests) > 1:
        yield from _index(digests)
        digests = [digest for digest in digests if not digest.is_quiet]
    for digest in digests:
        yield from _section(digest)


def _index(digests: list[Digest]) -> Iterator[str]:
    yield f"# {digests[0].status.title()}: {files_passed(digests)}\n"
    yield from _render_coverage(digests)
    yield "| Status | File | Found | Why |\n|---|---|---|---|"
    for digest in digests[:_FILES_LISTED]:
        gist = digest.gist and _cell(digest.gist)
        yield _row(_status(digest.status), _cell(digest.source), digest.headline, gist)
    yield _and_more(len(digests) - _FILES_LISTED, "files")


def _section(digest: Digest) -> Iterator[str]:
    yield f"## {digest.status.title()}: {_code(digest.source)}\n"
    yield f"{digest.headline}.\n"
    yield from _render_coverage([digest])
    if remarks := digest.remarks:
        yield from (f"- {_status(r.status)}: {_code(r.text)}" for r in remarks[:_REMARKS_LISTED])
        yield _and_more(len(remarks) - _REMARKS_LISTED, "remarks")
    if rules := digest.notable:
        yield "| Status | Rule | Action | Flagged | Share | Tolerated | Unjudged | Keeps |"
        yield "|---|---|---|--:|--:|--:|--:|---|"
        yield from map(_rule_row, rules[:_RULES_LISTED])
        yield _and_more(len(rules) - _RULES_LISTED, "rules")
    if digest.quiet:
        yield f"{digest.quiet_summary}.\n"
    for rule in rules[:_RULES_LISTED]:
        yield f"### {_code(rule.name)}\n"
        if rule.status != "passed":
            yield f"{_code(rule.message)}\n"
        yield from (f"- {_code(text)}" for text in (*rule.listing(WORST), *rule.details))
        yield ""


def _render_coverage(digests: list[Digest]) -> Iterator[str]:
    if coverage := describe_coverage(digests):
        yield f"Note: {_code(coverage, max_length=len(coverage))}\n"


def _rule_row(rule: RuleDigest) -> str:
    allowed = "" if rule.allowed is None else f"{rule.allowed:,}"
    counts = f"{rule.flagged:,}", rule.share, allowed, f"{rule.unjudged:,}"
    return _row(_status(rule.status), _cell(rule.name), rule.action, *counts, rule.fences)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _status(status: str) -> str:
    return f"**{status}**" if status in ("error", "failed", "warned") else status


def _and_more(count: int, things: str) -> str:
    """Ends a table or a list."""
    return f"\nAnd {count:,} more {things}.\n" * (count > 0)


def _code(text: str, max_length: int = _MAX_TEXT) -> str:
    """In a code span nothing is markup, a link or a mention."""
    plain = printable(text[:max_length]) + "..." * (len(text) > max_length)
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    padding = " " * ("`" in plain)
    return f"{fence}{padding}{plain}{padding}{fence}"


def _cell(text: str) -> str:
    """A bar ends a table's cell even inside a code span."""
    return re.sub(r"(\\*)\|", r"\1\1\\|", _code(text))
